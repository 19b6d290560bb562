#include "backends/cpu/run/interpreter.h"

#include <cstring>
#include "core/base/system/stop.h"
#include "core/ir/native/native_op.h"

namespace perch::cpu {
namespace {

// Runs shorter than this are not worth a call.
constexpr std::int64_t short_run = 16;

Word word_at(const void* element, std::size_t bytes) {
  Word word = 0;
  visit_width(bytes, [&]<class T>(T) { std::memcpy(&word, element, sizeof(T)); });
  return word;
}

}  // namespace

Interpreter::Interpreter(const Kernel& kernel, const Routine& routine, const Binding& binding,
                         const LoopSet& loops)
    : kernel_(kernel),
      routine_(routine),
      binding_(binding),
      loops_(loops),
      may_end_early_(kernel.accumulators.empty()),
      values_(routine.register_count),
      positions_(routine.register_count),
      panels_(kernel, binding, loops) {
  registers_.reserve(routine.register_bytes);
  const bool stages = !kernel.stores.empty() || !routine.filters.empty();
  staging_.reserve(stages ? 2 * widest_interleave * sizeof(Block) : 0);
}

void Interpreter::begin_run(std::size_t reducers, bool operands_are_whole) {
  operands_are_whole_ = operands_are_whole;
  panels_.clear();
  first_ = 0;
  n_ = 1;
  prefetcher_ = {};
  perform(routine_.prologue);
  std::size_t bytes = 0;
  for (const SequentialInput& input : binding_.sequential_inputs) bytes += input.block_bytes();
  const std::size_t shares =
      routine_.body.size() + kernel_.histograms.size() + reducers * shares_a_reducer;
  share_bytes_ = divide_up(bytes, cache_line * std::max<std::size_t>(shares, 1)) * cache_line;
  row_length_ = 0;
  for (const Word axis : routine_.axes) {
    const std::int64_t length = binding_.coordinates[axis].run_length();
    if (row_length_ == 0 || length < row_length_) row_length_ = length;
  }
  if (!may_end_early_ || row_length_ < shortest_ramp) row_length_ = 0;
}

std::size_t Interpreter::compute(std::int64_t first, std::size_t n, std::int64_t ahead) {
  check_for_stop(routine_.cost * static_cast<double>(n));
  first_ = first;
  n_ = row_length_ > 0 ? std::min<std::size_t>(n, row_length_ - first % row_length_) : n;
  prefetcher_.start_block(binding_.sequential_inputs, first + ahead, share_bytes_);
  perform(routine_.body);
  return n_;
}

void Interpreter::perform(const std::vector<Action>& actions) {
  Value* const values = values_.data();
  for (const Action *at = actions.data(), *end = at + actions.size(); at != end; ++at) {
    const Action& action = *at;
    prefetcher_.fetch_share();
    if (action.kind == Action::Kind::compute) [[likely]] {
      apply(action);
      continue;
    }
    switch (action.kind) {
      case Action::Kind::position: compute_position(action); break;
      case Action::Kind::choice: choose(action); break;
      case Action::Kind::look_up: look_up(action); break;
      case Action::Kind::constant: splat(action, action.immediate); break;
      case Action::Kind::size:
        splat(action, binding_.size(static_cast<SizeId>(action.immediate)));
        break;
      case Action::Kind::table:
        values[action.result] = {binding_.operands[action.immediate]};
        break;
      case Action::Kind::read: read(action); break;
      case Action::Kind::coordinate: count_along(action); break;
      case Action::Kind::channel: {
        const Value& rows = values[action.args[0]];
        const std::size_t offset = action.immediate * block_length * action.bytes;
        values[action.result] = {static_cast<const std::byte*>(rows.data) + offset, rows.step};
        break;
      }
      case Action::Kind::filter: apply_filter(action); break;
      case Action::Kind::call: call_twin(action); break;
      case Action::Kind::state: assign_state(action, action.result, action.args[0]); break;
      case Action::Kind::assign: assign_state(action, action.args[0], action.args[1]); break;
      case Action::Kind::open_loop:
        splat(action, 0);
        if (first_i32(action.args[0]) <= 0) at = &actions[action.jump];
        break;
      case Action::Kind::leave_loop:
        if (is_all_true(action.args[0])) at = &actions[actions[action.jump].jump];
        break;
      case Action::Kind::close_loop:
        check_for_stop(block_length);
        if (const std::int32_t round = first_i32(action.args[0]) + 1;
            round < first_i32(action.args[1])) {
          at = &actions[action.jump];
          splat(*at, round);
        }
        break;
      case Action::Kind::argument:
      case Action::Kind::compute: break;
    }
  }
}

void Interpreter::splat(const Action& action, Word word) {
  std::byte* out = registers_.data() + action.place;
  loops_.fill(out, word, action.bytes, group_length);
  values_[action.result] = {out, 0};
}

// Spare lanes repeat the last element, so that whatever they look up is in range.
void Interpreter::pad(std::byte* elements, std::size_t bytes) const {
  if (n_ % group_length == 0) return;
  std::byte* end = elements + n_ * bytes;
  loops_.fill(end, word_at(end - bytes, bytes), bytes, whole_groups(n_) - n_);
}

void Interpreter::read_run(const Action& action, const std::byte* in, std::int64_t stride,
                           bool goes_on) {
  if (stride == 0) return splat(action, word_at(in, action.bytes));
  if (stride == 1 && !binding_.overwrites && (goes_on || n_ % group_length == 0)) {
    values_[action.result] = {in, group_length};
    return;
  }
  std::byte* out = registers_.data() + action.place;
  loops_.pick(out, in, stride, action.bytes, n_);
  pad(out, action.bytes);
  values_[action.result] = {out, group_length};
}

void Interpreter::read(const Action& action) {
  const std::int64_t bytes = action.bytes;
  if (const std::byte* in = panels_.find(action.immediate, first_, bytes)) {
    return read_run(action, in, 1, false);
  }
  const Walk& walk = binding_.accesses[action.immediate];
  const std::byte* base = binding_.operands[kernel_.accesses[action.immediate].operand];
  const std::int64_t stride = walk.stride();
  if (const auto address = walk.single_run(first_, n_)) {
    // Spare lanes may hold the elements that follow, which are as valid as these.
    const auto padded = static_cast<std::int64_t>(whole_groups(n_));
    const bool goes_on = n_ % group_length != 0 && operands_are_whole_ &&
                         first_ % walk.run_length() + padded <= walk.run_length();
    return read_run(action, base + *address * bytes, stride, goes_on);
  }
  std::byte* out = registers_.data() + action.place;
  visit_width(bytes, [&]<class T>(T) {
    walk.for_each_run(first_, n_, [&](std::int64_t at, std::int64_t done, std::int64_t length) {
      const std::byte* in = base + at * bytes;
      if (length >= short_run) return loops_.pick(out + done * bytes, in, stride, bytes, length);
      for (std::int64_t i = 0; i < length; ++i) {
        std::memcpy(out + (done + i) * sizeof(T), in + i * stride * bytes, sizeof(T));
      }
    });
  });
  pad(out, bytes);
  values_[action.result] = {out, group_length};
}

void Interpreter::call_twin(const Action& action) {
  const TwinCall& call = routine_.calls[action.immediate];
  columns_.clear();
  for (const Register argument : call.arguments) {
    columns_.push_back({values_[argument].data, values_[argument].step / group_length});
  }
  std::byte* out = registers_.data() + action.place;
  try {
    call.op->twin(out, columns_.data(), n_);
  } catch (...) {
    rethrow_from(*call.op);
  }
  pad(out, action.bytes);
  values_[action.result] = {out, group_length};
}

void Interpreter::assign_state(const Action& action, Register state, Register source) {
  const Value from = values_[source];
  std::byte* out = registers_.data() + action.place;
  if (from.data != out) {
    std::memcpy(out, from.data, (from.step != 0 ? whole_groups(n_) : group_length) * action.bytes);
  }
  values_[state] = {out, from.step};
}

std::int32_t Interpreter::first_i32(Register id) const {
  return from_word<std::int32_t>(word_at(values_[id].data, sizeof(std::int32_t)));
}

bool Interpreter::is_all_true(Register id) const {
  return std::memchr(values_[id].data, 0, values_[id].step != 0 ? n_ : 1) == nullptr;
}

const void* Interpreter::elements(Register id, Block& spare) const {
  const Value& value = values_[routine_.holders[id]];
  if (value.step != 0) return value.data;
  const std::size_t bytes = size_of(kernel_.body[id].type);
  loops_.fill(&spare, word_at(value.data, bytes), bytes, whole_groups(n_));
  return &spare;
}

void Interpreter::store() {
  for (const StoreGroup& group : binding_.store_groups) store_group(group);
}

void Interpreter::write(std::byte* destination, const void* source, std::size_t bytes) const {
  if (binding_.bypasses_cache) {
    loops_.copy_uncached(destination, source, bytes);
  } else if (destination != source) {
    std::memcpy(destination, source, bytes);
  }
}

void Interpreter::store_group(const StoreGroup& group) {
  auto* spare = reinterpret_cast<Block*>(staging_.data());
  const void* channels[widest_interleave] = {};
  for (std::size_t channel = 0; channel < group.width; ++channel) {
    channels[channel] = elements(kernel_.stores[group.stores[channel]].value, spare[channel]);
  }
  const Store& store = kernel_.stores[group.stores[0]];
  const Walk& walk = binding_.accesses[store.access];
  std::byte* base = binding_.operands[kernel_.accesses[store.access].operand];
  const auto bytes = static_cast<std::int64_t>(size_of(kernel_.body[store.value].type));
  const std::int64_t stride = walk.stride();
  if (walk.linear() && stride == static_cast<std::int64_t>(group.width)) {
    std::byte* out = base + (walk.offset() + first_ * stride) * bytes;
    if (group.width == 1) return write(out, channels[0], n_ * bytes);
    void* joined = binding_.bypasses_cache ? static_cast<void*>(spare + widest_interleave) : out;
    loops_.interleave(joined, channels, group.width, bytes, n_);
    return write(out, joined, n_ * stride * bytes);
  }
  visit_width(bytes, [&]<class T>(T) {
    walk.for_each_run(first_, n_, [&](std::int64_t at, std::int64_t done, std::int64_t length) {
      const std::byte* in = static_cast<const std::byte*>(channels[0]) + done * bytes;
      std::byte* out = base + at * bytes;
      if (stride == 1) {
        std::memcpy(out, in, length * bytes);
        return;
      }
      for (std::int64_t i = 0; i < length; ++i) {
        std::memcpy(out + i * stride * bytes, in + i * sizeof(T), sizeof(T));
      }
    });
  });
}

}  // namespace perch::cpu
