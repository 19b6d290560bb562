#include "runtime/inspect/known_numbers.h"

#include <algorithm>

#include "core/ir/scalar/evaluate.h"

namespace perch {

KnownNumbers::KnownNumbers(const Plan& plan, const Graph& graph)
    : plan_(plan), graph_(graph), results_(plan.buffers.size()) {
  for (const HostTask& task : plan.host_tasks) {
    if (task.result != no_buffer && task.count == 1)
      results_[task.result] = in(task.program).back();
  }
}

std::vector<std::optional<Word>> KnownNumbers::in(const Program& program,
                                                  const Kernel* kernel) const {
  std::vector<std::optional<Word>> known(program.size());
  const auto is_open = [&](Register arg) { return arg != no_register && !known[arg]; };
  const auto word = [&](Register arg) { return arg == no_register ? 0 : known[arg].value_or(0); };
  for (std::size_t at = 0; at < program.size(); ++at) {
    const Instruction& step = program[at];
    if (std::ranges::any_of(step.args, is_open)) continue;
    const auto [a, b, c] = step.args;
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

std::optional<Word> KnownNumbers::entry(BufferId id, std::int64_t address) const {
  const Buffer& buffer = plan_.buffers[id];
  if (buffer.origin != Buffer::Origin::parameter) return results_[id];
  if (buffer.index >= std::ssize(graph_.parameters)) return {};  // where a chunk is
  const Array& value = graph_.parameters[buffer.index].value;
  if (!value || value.type() != buffer.type || address < 0 || address >= value.size()) return {};
  return load_word(value.view().data, buffer.type, address);
}

}  // namespace perch
