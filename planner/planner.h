#pragma once
#include <string>
#include <string_view>

#include "core/ir/typed_graph.h"
#include "planner/plan/plan.h"
#include "planner/plan/request.h"
#include "planner/plan/size_class.h"

namespace perch {

// Decides everything about a run. Needs no GPU, and gives the same plan each time.
[[nodiscard]] Plan make_plan(const TypedGraph& typed, const Target& target,
                             const PlanRequest& request);

// The forms that `make_plan` goes through, in order, each named after the stage that makes it.
inline constexpr std::string_view stage_names[] = {"ir",        "arrays", "lower",    "tabulate",
                                                   "layout",    "hoist",  "schedule", "kernels",
                                                   "placement", "launch"};

// Plans with every form checked, and gives one of them as text.
[[nodiscard]] std::string dump_stage(const TypedGraph& typed, const Target& target,
                                     const PlanRequest& request, std::string_view stage);

}  // namespace perch
