// The interpreter's actions on positions. Along a row they are ramps, so a clamp, a concatenation
// or a wrap costs a few scalar instructions for each block, and what it reads is not gathered.
#include <utility>

#include "backends/cpu/run/interpreter.h"

namespace perch::cpu {

bool Interpreter::is_ramp(Register id) const {
  return positions_[id].is_ramp || values_[id].step == 0;
}

Ramp Interpreter::ramp_in(Register id, Type type) const {
  if (positions_[id].is_ramp) return positions_[id].ramp;
  if (type == Type::boolean) return {*static_cast<const std::uint8_t*>(values_[id].data), 0};
  return {*static_cast<const std::int64_t*>(values_[id].data), 0};
}

void Interpreter::set_ramp(const Action& action, Ramp ramp) {
  positions_[action.result] = {ramp, true, &action};
  if (action.is_data) write_out(action.result);
}

void Interpreter::write_out(Register id) {
  Position& position = positions_[id];
  if (position.unwritten == nullptr) return;
  const Action& action = *std::exchange(position.unwritten, nullptr);
  if (position.ramp.step == 0) return splat(action, position.ramp.start);
  std::byte* out = registers_.data() + action.place;
  loops_.count(out, position.ramp.start, position.ramp.step, action.bytes, n_);
  pad(out, action.bytes);
  values_[id] = {out, group_length};
}

void Interpreter::compute_each(const Action& action) {
  for (const Register arg : action.args) write_out(arg);
  positions_[action.result] = {};
  apply(action);
}

// Whole groups are kept, so what has been computed needs no padding.
void Interpreter::end_block_at(std::size_t length) {
  if (may_end_early_)
    n_ = std::min(n_, std::max(length / group_length, std::size_t{1}) * group_length);
}

void Interpreter::count_along(const Action& action) {
  const Walk& walk = binding_.coordinates[action.immediate];
  if (const auto position = walk.single_run(first_, n_)) {
    return set_ramp(action, {*position, walk.stride()});
  }
  std::byte* out = registers_.data() + action.place;
  walk.for_each_run(first_, n_, [&](std::int64_t at, std::int64_t done, std::int64_t length) {
    loops_.count(out + done * action.bytes, at, walk.stride(), action.bytes, length);
  });
  pad(out, action.bytes);
  positions_[action.result] = {};
  values_[action.result] = {out, group_length};
}

[[gnu::flatten]] void Interpreter::compute_position(const Action& action) {
  const auto [a, b, c] = action.args;
  if (!is_ramp(a) || !is_ramp(b) || !is_ramp(c)) return compute_each(action);
  const Operation& operation = action.operation;
  const Type operand = operation.operand;
  const RampPrefix result =
      apply_to_ramps(operation.prim, operation.type, operand,
                     ramp_in(a, operation.prim == Prim::select ? Type::boolean : operand),
                     ramp_in(b, operand), ramp_in(c, operand), static_cast<std::int64_t>(n_));
  const auto length = static_cast<std::size_t>(result.length);
  if (length > 0 && length < n_) end_block_at(length);
  length >= n_ ? set_ramp(action, result.ramp) : compute_each(action);
}

void Interpreter::choose(const Action& action) {
  const Position& condition = positions_[action.args[0]];
  if (!condition.is_ramp) return apply(action);
  values_[action.result] = values_[action.args[condition.ramp.start != 0 ? 1 : 2]];
}

void Interpreter::look_up(const Action& action) {
  const Position& address = positions_[action.args[1]];
  if (!address.is_ramp) return apply(action);
  const auto* table = static_cast<const std::byte*>(values_[action.args[0]].data);
  read_run(action, table + (address.ramp.start + action.operation.offset) * action.bytes,
           address.ramp.step, false);
}

void Interpreter::apply_filter(const Action& action) {
  const Filter& filter = routine_.filters[action.immediate];
  const auto [addresses, positions, stride] = action.args;
  FilterArgs args{binding_.operands[filter.samples], binding_.operands[filter.weights],
                  filter.weight_type, filter.length,
                  *static_cast<const std::int64_t*>(values_[stride].data)};
  std::byte* out = registers_.data() + action.place;
  const Ramp address = ramp_in(addresses, Type::i64);
  const Ramp position = ramp_in(positions, Type::i64);
  bool slides = is_ramp(addresses) && is_ramp(positions) && address.step >= 1 &&
                address.step <= std::int64_t{widest_interleave} && position.step >= 0 &&
                position.start >= 0;
  if (slides && position.step > 0 && position.start < filter.length - 1) {
    // These first elements each use a different number of weights.
    end_block_at(whole_groups(divide_up(filter.length - 1 - position.start, position.step)));
    slides = false;
  }
  if (slides) {
    args.samples = static_cast<const std::byte*>(args.samples) +
                   address.start * size_of(binding_.type(filter.samples));
    args.length = std::min(filter.length, position.start + 1);
    // Filtering the channels in between as well is quicker than gathering one.
    const bool spaced = address.step > 1;
    filter.loop(spaced ? staging_.data() : out, args, (n_ - 1) * address.step + 1);
    if (spaced) loops_.pick(out, staging_.data(), address.step, action.bytes, n_);
  } else {
    write_out(addresses);
    write_out(positions);
    args.addresses = values_[addresses];
    args.positions = values_[positions];
    filter.loop(out, args, n_);
  }
  pad(out, action.bytes);
  values_[action.result] = {out, group_length};
}

}  // namespace perch::cpu
