#include "backends/common/host_state.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/common/lengths.h"
#include "core/base/system/stop.h"
#include "core/base/text.h"
#include "core/ir/scalar/evaluate.h"

namespace perch {

HostState::HostState(std::shared_ptr<const Plan> plan)
    : plan_(std::move(plan)),
      ports_(plan_->ports.size()),
      sizes_(plan_->sample_sizes),
      lengths_(plan_->buffers.size(), -1),
      values_(plan_->buffers.size()),
      storage_(plan_->buffers.size()),
      task_stamps_(plan_->host_tasks.size()) {
  std::size_t longest = 0;
  for (const HostTask& task : plan_->host_tasks) {
    longest = std::max(longest, task.program.size());
    if (task.result < 0) continue;
    std::vector<Word>& words = storage_[task.result];
    words.resize(plan_->buffers[task.result].fixed_bytes / sizeof(Word) + 1);
    values_[task.result].data = words.data();
  }
  registers_.resize(longest);
  awaited_by_.resize(sizes_.size());
  for (const Register guard : plan_->guards) awaited_by_[guard] = lengths_behind(*plan_, guard);
  parameter_versions_.resize(values_.size(), 0);
}

void HostState::evaluate_sizes() {
  evaluate(plan_->sizes, sizes_, [&](const Instruction& leaf, std::int64_t most) {
    if (leaf.prim == Prim::length) {
      return to_word(lengths_[leaf.immediate] < 0 ? most : lengths_[leaf.immediate]);
    }
    const View& port = ports_[port_of(leaf.immediate)];
    return to_word(
        (leaf.prim == Prim::extent ? port.shape : port.strides)[axis_of(leaf.immediate)]);
  });
  ++sizes_version_;
}

bool HostState::guards_hold() const {
  const auto is_open = [&](BufferId buffer) { return lengths_[buffer] < 0; };
  return std::all_of(plan_->guards.begin(), plan_->guards.end(), [&](Register guard) {
    if (sizes_[guard] != 0) return true;
    if (!has_lengths_) return false;
    const std::vector<BufferId>& lengths = awaited_by_[guard];
    return std::any_of(lengths.begin(), lengths.end(), is_open);
  });
}

bool HostState::bind_shapes(std::span<const View> ports) {
  std::copy_n(ports.begin(), std::min(ports.size(), ports_.size()), ports_.begin());
  forget_lengths();
  return guards_hold();
}

void HostState::forget_lengths() {
  std::fill(lengths_.begin(), lengths_.end(), -1);
  has_lengths_ = false;
  evaluate_sizes();
}

void HostState::set_length(BufferId buffer, std::int64_t length) {
  lengths_[buffer] = length;
  has_lengths_ = true;
  evaluate_sizes();
  if (!guards_hold()) {
    const Buffer& kept = plan_->buffers[buffer];
    fail(kept.span, fmt::format("{} kept {} elements, which does not fit the nodes that use it",
                                quote(kept.op), length));
  }
  run_stale_tasks();
}

void HostState::run_task(const HostTask& task) {
  constexpr double additions_to_evaluate = 1000;  // some ten instructions
  const Type type = task.program.back().type;
  for (std::int64_t element = 0; element < task.count; ++element) {
    check_for_stop(additions_to_evaluate);
    evaluate(task.program, registers_, [&](const Instruction& leaf, std::int64_t address) {
      if (leaf.prim == Prim::load) {
        check_for_stop(additions_to_evaluate);  // a loop over a table may be long
        return load_word(values_[leaf.immediate].data, leaf.type, address);
      }
      const Word value = leaf.prim == Prim::size ? sizes_[leaf.immediate] : to_word(element);
      return convert(value, Type::i64, leaf.type);
    });
    const Word result = registers_[task.program.size() - 1];
    if (task.result >= 0) {
      void* elements = storage_[task.result].data();
      // At once, as a later element may throw.
      if (load_word(elements, type, element) != result) ++values_[task.result].version;
      store_word(elements, type, element, result);
    } else if (result == 0) {
      fail(task.span, task.failure);
    }
  }
  if (task.result >= 0 && values_[task.result].version == 0) ++values_[task.result].version;
}

void HostState::run_stale_tasks() {
  tasks_current_ = false;
  for (std::size_t index = 0; index < task_stamps_.size(); ++index) {
    const HostTask& task = plan_->host_tasks[index];
    const Stamp now(task.reads_sizes ? sizes_version_ : 0, task.reads,
                    [&](BufferId read) { return values_[read].version; });
    task_stamps_[index].remake_if_stale(now, [&] { run_task(task); });
  }
  tasks_current_ = true;
  sizes_seen_ = sizes_version_;
}

void HostState::refresh(std::span<const ParameterValue> parameters) {
  if (has_lengths_) forget_lengths();
  bool stale = !tasks_current_ || sizes_seen_ != sizes_version_;
  for (std::size_t id = 0; id < values_.size(); ++id) {
    const Buffer& buffer = plan_->buffers[id];
    if (buffer.origin != Buffer::Origin::parameter) continue;
    const ParameterValue& given = parameters[buffer.index];
    ParameterValue& held = values_[id];
    if (held.version == 0 || held.data != given.data || parameter_versions_[id] != given.version) {
      held = {given.data, held.version + 1};
      parameter_versions_[id] = given.version;
      stale = true;
    }
  }
  if (stale) run_stale_tasks();
}

void HostState::pack(const Kernel& kernel, Placement space, std::span<void* const> addresses,
                     void* scratch, std::byte* block) const {
  for (const Field& field : kernel.fields) {
    if (field.space != space) continue;
    const Word word = field.kind == Field::Kind::size ? sizes_[field.index]
                      : field.kind == Field::Kind::scratch
                          ? to_word(scratch)
                          : to_word(addresses[kernel.operands[field.index].buffer]);
    std::memcpy(block + field.offset, &word, sizeof word);
  }
  for (const Operand& operand : kernel.operands) {
    if (operand.placement != space) continue;
    std::memcpy(block + operand.offset, data(operand.buffer),
                plan_->buffers[operand.buffer].fixed_bytes);
  }
}

}  // namespace perch
