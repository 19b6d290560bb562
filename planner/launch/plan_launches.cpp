#include "planner/launch/plan_launches.h"

#include <utility>

#include "planner/launch/blocks.h"
#include "planner/launch/early_start.h"
#include "planner/launch/part_bodies.h"
#include "planner/launch/unroll.h"
#include "planner/launch/wide_arrays.h"

namespace perch::planner {

Plan plan_launches(Plan plan, const PlanRequest& request) {
  plan = choose_blocks(std::move(plan), request);
  plan = choose_wide_arrays(std::move(plan));
  plan = make_part_bodies(std::move(plan));
  plan = unroll(std::move(plan));
  return start_early(std::move(plan));
}

}  // namespace perch::planner
