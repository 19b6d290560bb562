#include "planner/launch/unroll.h"

#include <algorithm>
#include <bit>

#include "planner/cost/arithmetic.h"
#include "planner/cost/launch.h"
#include "planner/plan/costs.h"

namespace perch::planner {
namespace {

std::int32_t unrolled_vectors(const Kernel& kernel, const Plan& plan) {
  // Elements that are unrolled together share the constants of a function.
  const bool has_functions = std::ranges::any_of(kernel.gpu_body(), [](const Instruction& step) {
    return is_approximate(step.prim) || step.prim == Prim::call;
  });
  const double most_work =
      plan.target.costs->unrolled * (has_functions ? plan.target.costs->function_factor : 1);
  const Costs& costs = *plan.target.costs;
  const Launch& launch = kernel.launch;
  const double vector_work =
      launch.vector_width * work_of(kernel, plan, true).per_element() / kernel.parts;
  const auto too_many = [&](std::int32_t vectors) {
    // In a reduction, more elements only take registers.
    return vectors * vector_work > most_work ||
           (!kernel.accumulators.empty() && vectors * launch.vector_width > costs.reduce_unrolled);
  };
  std::int32_t vectors = launch.vectors;
  while (vectors > 1 && too_many(vectors)) vectors /= 2;
  return vectors;
}

// Without that on addresses, which mostly folds away once the rounds are unrolled.
double work_in_round(const Program& body, Register round, const Target& target) {
  double work = 0;
  for (Register at = end_of_loop(body, round); at > round; --at) {
    if (body[at].type != Type::i64) work += instruction_cost(body[at].prim, body[at].type, target);
  }
  return work;
}

std::map<Register, std::int32_t> long_loops_of(const Program& body, const Target& target) {
  const Costs& costs = *target.costs;
  std::map<Register, std::int32_t> loops;
  for (Register at{}; at < std::ssize(body); ++at) {
    if (body[at].prim != Prim::loop_round) continue;
    if (!is_plain_loop(body, at)) {
      loops[at] = 1;
      continue;
    }
    // Copies of a long round gain nothing, and take seconds to compile.
    const double most = 2 * costs.unrolled / std::max(work_in_round(body, at, target), 1.0);
    if (static_cast<double>(body[at].immediate) > std::min(costs.short_loop_rounds, most)) {
      const double rounds = std::max(std::min(most, costs.long_loop_unrolled), 1.0);
      loops[at] = static_cast<std::int32_t>(std::bit_floor(static_cast<std::uint32_t>(rounds)));
    }
  }
  return loops;
}

}  // namespace

Plan unroll(Plan plan) {
  for (Kernel& kernel : plan.kernels) {
    Launch& launch = kernel.launch;
    kernel.long_loops = long_loops_of(kernel.gpu_body(), plan.target);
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
