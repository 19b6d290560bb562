#include "planner/launch/unroll.h"

#include <algorithm>

#include "planner/cost/launch.h"
#include "planner/plan/costs.h"

namespace perch::planner {
namespace {

std::int32_t unrolled_vectors(const Kernel& kernel, const Plan& plan) {
  const Costs& costs = *plan.target.costs;
  const Launch& launch = kernel.launch;
  const double vector_work =
      launch.vector_width * work_of(kernel, plan, true).per_element() / kernel.parts;
  const auto too_many = [&](std::int32_t vectors) {
    // In a reduction, more elements only take registers.
    return vectors * vector_work > costs.unrolled ||
           (!kernel.accumulators.empty() && vectors * launch.vector_width > costs.reduce_unrolled);
  };
  std::int32_t vectors = launch.vectors;
  while (vectors > 1 && too_many(vectors)) vectors /= 2;
  return vectors;
}

std::map<Register, std::int32_t> long_loops_of(const Program& body, const Costs& costs) {
  std::map<Register, std::int32_t> loops;
  for (Register at{}; at < std::ssize(body); ++at) {
    if (body[at].prim != Prim::loop_round) continue;
    if (!is_plain_loop(body, at)) {
      loops[at] = 1;
    } else if (static_cast<double>(body[at].immediate) > costs.short_loop_rounds) {
      loops[at] = static_cast<std::int32_t>(costs.long_loop_unrolled);
    }
  }
  return loops;
}

}  // namespace

Plan unroll(Plan plan) {
  const Costs& costs = *plan.target.costs;
  for (Kernel& kernel : plan.kernels) {
    Launch& launch = kernel.launch;
    kernel.long_loops = long_loops_of(kernel.gpu_body(), costs);
    if (kernel.schedule != Schedule::flat) continue;
    launch.unrolled = unrolled_vectors(kernel, plan);
    // The compiler shares the loads of a loop by itself only if that is unrolled whole.
    launch.shares_loops = launch.vector_width > 1 && !kernel.long_loops.empty() &&
                          std::ranges::all_of(kernel.long_loops, [&](const auto& loop) {
                            return is_plain_loop(kernel.gpu_body(), loop.first);
                          });
  }
  return plan;
}

}  // namespace perch::planner
