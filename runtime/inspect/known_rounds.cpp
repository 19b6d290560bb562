#include "runtime/inspect/known_rounds.h"

#include <algorithm>

#include "core/ir/scalar/evaluate.h"
#include "planner/plan/chunk_plan.h"
#include "runtime/inspect/known_numbers.h"

namespace perch {
namespace {

void set_rounds(Program& body, const Kernel& kernel, const KnownNumbers& numbers) {
  const std::vector<std::optional<Word>> known = numbers.in(body, &kernel);
  for (Instruction& step : body) {
    if (step.prim != Prim::loop_round) continue;
    const Instruction& count = body[step.args[0]];
    if (count.prim == Prim::constant || !known[step.args[0]]) continue;
    const auto rounds =
        from_word<std::int64_t>(convert(*known[step.args[0]], count.type, Type::i64));
    step.immediate = to_word(std::max<std::int64_t>(rounds, 0));
  }
}

std::vector<double> loads_by_operand(const Kernel& kernel) {
  const Program& body = kernel.usual_body();
  const std::vector<double> times = executions(body);
  std::vector<double> loads(kernel.operands.size());
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (body[at].prim == Prim::load) loads[body[at].immediate] += times[at];
  }
  return loads;
}

}  // namespace

void take_known_rounds(Plan& plan, const Graph& graph) {
  const KnownNumbers numbers(plan, graph);
  for (Kernel& kernel : plan.kernels) {
    const std::vector<double> guessed = loads_by_operand(kernel);
    set_rounds(kernel.body, kernel, numbers);
    if (kernel.window) set_rounds(kernel.window->body, kernel, numbers);
    if (kernel.part_body) set_rounds(kernel.part_body->body, kernel, numbers);
    const std::vector<double> loads = loads_by_operand(kernel);
    for (std::size_t at = 0; at < loads.size(); ++at) {
      if (guessed[at] > 0) kernel.operands[at].reads *= loads[at] / guessed[at];
    }
  }
  if (!plan.chunks) return;
  ChunkPlan chunks = *plan.chunks;
  const auto update = [&](ChunkPass& pass) {
    if (!pass.plan) return;
    Plan own = *pass.plan;
    take_known_rounds(own, graph);
    pass.plan = std::make_shared<const Plan>(std::move(own));
  };
  std::ranges::for_each(chunks.passes, update);
  update(chunks.epilogue);
  plan.chunks = std::make_shared<const ChunkPlan>(std::move(chunks));
}

}  // namespace perch
