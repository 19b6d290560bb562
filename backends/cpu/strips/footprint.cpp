#include "backends/cpu/strips/footprint.h"

#include <cmath>

#include "core/ir/scalar/evaluate.h"

namespace perch::cpu {

void Footprint::add(const Kernel& kernel, const HostState& host, Range elements,
                    std::span<Range> reads) {
  kernel_ = &kernel;
  box_.resize(kernel.extents.size());
  bounds_.resize(kernel.body.size());
  host_ = &host;
  reads_ = reads;
  add_boxes(0, host.size(kernel_->count), elements);
}

// The coordinates before `axis` are settled, which leaves `count` elements. A range of those is a
// ragged start, some whole slices and a ragged end.
void Footprint::add_boxes(std::size_t axis, std::int64_t count, Range elements) {
  if (elements.empty()) return;
  if (axis == box_.size()) return add_box();
  const std::int64_t slice = count / host_->size(kernel_->extents[axis]);
  for (std::int64_t at = elements.begin; at < elements.end;) {
    const std::int64_t first = at / slice;
    const std::int64_t whole = at % slice == 0 ? (elements.end - at) / slice : 0;
    const std::int64_t last = first + std::max<std::int64_t>(whole, 1) - 1;
    box_[axis] = {static_cast<double>(first), static_cast<double>(last)};
    add_boxes(axis + 1, slice, {at % slice, std::min(slice, elements.end - first * slice)});
    at = (last + 1) * slice;
  }
}

void Footprint::add_box() {
  for (std::size_t id = 0; id < bounds_.size(); ++id) {
    const Instruction& instruction = kernel_->body[id];
    if (instruction.prim == Prim::read) {
      const Access& access = kernel_->accesses[instruction.immediate];
      add_read(access.operand, bounds_of(access));
    } else if (instruction.prim == Prim::load) {
      add_read(static_cast<std::int32_t>(instruction.immediate), bounds_[instruction.args[0]]);
    }
    bounds_[id] = bounds_of(instruction);
  }
}

void Footprint::add_read(std::int32_t operand, Bounds addresses) {
  const BufferId buffer = kernel_->operands[operand].buffer;
  const auto count = static_cast<double>(host_->size(host_->plan().buffers[buffer].count));
  reads_[buffer].include({static_cast<std::int64_t>(std::clamp(addresses.low, 0.0, count)),
                          static_cast<std::int64_t>(std::clamp(addresses.high + 1, 0.0, count))});
}

Footprint::Bounds Footprint::bounds_of(const Access& access) const {
  const auto size = [&](SizeId id) {
    return id == no_size ? 0 : static_cast<double>(host_->size(id));
  };
  Bounds sum{size(access.offset), size(access.offset)};
  for (std::size_t axis = 0; axis < access.strides.size(); ++axis) {
    const double stride = size(access.strides[axis]);
    sum.low += stride * (stride < 0 ? box_[axis].high : box_[axis].low);
    sum.high += stride * (stride < 0 ? box_[axis].low : box_[axis].high);
  }
  return sum;
}

// In `min(i % period, last - i % period)`, an `i` just below 0 comes out just above it, though
// each operand alone might be anything.
std::optional<Footprint::Bounds> Footprint::bounds_of_reflection(const Instruction& min) const {
  const Program& body = kernel_->body;
  const auto [phase, turned] = std::minmax(min.args[0], min.args[1]);
  if (body[phase].prim != Prim::mod || body[turned].prim != Prim::sub ||
      body[turned].args[1] != phase)
    return {};
  const Bounds index = bounds_[body[phase].args[0]];
  const Bounds period = bounds_[body[phase].args[1]];
  const Bounds last = bounds_[body[turned].args[0]];
  const bool is_near = period.low == period.high && index.low < 0 && index.low >= -period.low &&
                       index.high < period.low && last.low >= period.low - 1 &&
                       last.high <= period.low;
  return is_near ? std::optional(Bounds{0, std::max(-index.low, index.high)}) : std::nullopt;
}

Footprint::Bounds Footprint::bounds_of(const Instruction& instruction) const {
  const Type type = instruction.type;
  const Bounds unknown = type == Type::boolean ? Bounds{0, 1} : Bounds{-HUGE_VAL, HUGE_VAL};
  if (type != Type::i64 && type != Type::i32 && type != Type::boolean) return unknown;
  const auto operand = [&](std::size_t k) {
    return instruction.args[k] == no_register ? unknown : bounds_[instruction.args[k]];
  };
  const Bounds a = operand(0);
  const Bounds b = operand(1);
  // Nothing is known of what may have wrapped.
  const auto among = [&](std::initializer_list<double> values) {
    const double limit = type == Type::i32 ? 0x1p31 : 0x1p51;
    const auto fits = [&](double value) { return std::abs(value) < limit; };
    return std::ranges::all_of(values, fits) ? Bounds{std::min(values), std::max(values)} : unknown;
  };
  const auto truth = [](bool always, bool ever) { return Bounds{always ? 1. : 0, ever ? 1. : 0}; };
  const bool divides = b.low == b.high && b.low > 0;
  const auto quotient = [&](double value) { return std::floor(value / b.low); };
  switch (instruction.prim) {
    case Prim::constant:
      return among({from_word<double>(convert(instruction.immediate, type, Type::f64))});
    case Prim::size:
      return among({static_cast<double>(host_->size(static_cast<SizeId>(instruction.immediate)))});
    case Prim::coordinate: return box_[instruction.immediate];
    case Prim::loop_round: return {0, std::max(a.high - 1, 0.0)};
    case Prim::cast: return type == Type::boolean ? unknown : among({a.low, a.high});
    case Prim::lt: return truth(a.high < b.low, a.low < b.high);
    case Prim::le: return truth(a.high <= b.low, a.low <= b.high);
    case Prim::select: {
      const Bounds c = operand(2);
      if (a.low == a.high) return a.low != 0 ? b : c;
      return {std::min(b.low, c.low), std::max(b.high, c.high)};
    }
    default: break;
  }
  if (type == Type::boolean) return unknown;
  switch (instruction.prim) {
    case Prim::add: return among({a.low + b.low, a.high + b.high});
    case Prim::sub: return among({a.low - b.high, a.high - b.low});
    case Prim::mul: return among({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    case Prim::neg: return among({-a.high, -a.low});
    case Prim::abs: return among({std::max({a.low, -a.high, 0.0}), std::max(-a.low, a.high)});
    case Prim::min:
      if (const std::optional<Bounds> folded = bounds_of_reflection(instruction)) return *folded;
      return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Prim::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Prim::floor_div: return divides ? among({quotient(a.low), quotient(a.high)}) : unknown;
    case Prim::mod:
      if (!divides) return unknown;
      if (quotient(a.low) != quotient(a.high)) return {0, b.low - 1};
      return among({a.low - quotient(a.low) * b.low, a.high - quotient(a.low) * b.low});
    default: return unknown;
  }
}

}  // namespace perch::cpu
