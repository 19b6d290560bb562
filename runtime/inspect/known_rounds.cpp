#include "runtime/inspect/known_rounds.h"

#include <algorithm>

#include "core/ir/scalar/evaluate.h"
#include "planner/plan/chunk_plan.h"

namespace perch {
namespace {

using MaybeWord = std::optional<Word>;

// The numbers that follow from uniforms and tables with no loop, so at once.
class KnownNumbers {
 public:
  KnownNumbers(const Plan& plan, const Graph& graph)
      : plan_(plan), graph_(graph), results_(plan.buffers.size()) {
    for (const HostTask& task : plan.host_tasks) {
      if (task.result != no_buffer && task.count == 1)
        results_[task.result] = in(task.program, nullptr).back();
    }
  }

  // For each register of a host task, or of a body of `kernel`.
  [[nodiscard]] std::vector<MaybeWord> in(const Program& program, const Kernel* kernel) const {
    std::vector<MaybeWord> known(program.size());
    const auto is_open = [&](Register arg) { return arg != no_register && !known[arg]; };
    for (std::size_t at = 0; at < program.size(); ++at) {
      const Instruction& step = program[at];
      if (std::ranges::any_of(step.args, is_open)) continue;
      const auto [a, b, c] = step.args;
      const auto word = [&](Register arg) { return arg == no_register ? 0 : *known[arg]; };
      const auto index = static_cast<std::int32_t>(step.immediate);
      if (is_elementwise(step.prim)) {
        const Register last = c != no_register ? c : b != no_register ? b : a;
        known[at] = evaluate(step.prim, step.type, program[last].type, word(a), word(b), word(c));
      } else if (step.prim == Prim::constant) {
        known[at] = step.immediate;
      } else if (step.prim == Prim::size && kernel == nullptr) {
        known[at] = convert(plan_.sample_sizes[index], Type::i64, step.type);
      } else if (step.prim == Prim::load) {
        known[at] = entry(kernel != nullptr ? kernel->operands[index].buffer : BufferId{index},
                          from_word<std::int64_t>(convert(word(a), program[a].type, Type::i64)));
      }
    }
    return known;
  }

 private:
  [[nodiscard]] MaybeWord entry(BufferId id, std::int64_t address) const {
    const Buffer& buffer = plan_.buffers[id];
    if (buffer.origin != Buffer::Origin::parameter) return results_[id];
    if (buffer.index >= std::ssize(graph_.parameters)) return {};  // where a chunk is
    const Array& value = graph_.parameters[buffer.index].value;
    if (!value || value.type() != buffer.type || address < 0 || address >= value.size()) return {};
    return load_word(value.view().data, buffer.type, address);
  }

  const Plan& plan_;
  const Graph& graph_;
  std::vector<MaybeWord> results_;  // by buffer
};

void set_rounds(Program& body, const Kernel& kernel, const KnownNumbers& numbers) {
  const std::vector<MaybeWord> known = numbers.in(body, &kernel);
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
