#pragma once
#include "backends/cpu/compile/operation.h"
#include "backends/cpu/run/interpreter.h"

namespace perch::cpu {

// An accumulator's terms, in the block that an interpreter has just computed.
class Terms {
 public:
  struct Elements {
    const std::byte* values;
    const std::uint8_t* mask;  // null if all count
  };

  explicit Terms(const Accumulator& accumulator) : terms_(accumulator.terms) {
    spares_.reserve(2 * sizeof(Block));
  }

  [[nodiscard]] std::int64_t count() const { return std::ssize(terms_); }

  [[nodiscard]] Elements fetch(const Interpreter& block, std::int64_t term) {
    const auto [value, mask] = terms_[term];
    auto* spares = reinterpret_cast<Block*>(spares_.data());
    return {static_cast<const std::byte*>(block.elements(value, spares[0])),
            mask == no_register
                ? nullptr
                : static_cast<const std::uint8_t*>(block.elements(mask, spares[1]))};
  }

 private:
  std::span<const Accumulator::Term> terms_;
  Memory spares_;
};

// Converts elements to the 64-bit type that they accumulate in.
class Widener {
 public:
  Widener(const LoopSet& loops, Type from, Type to)
      : cast_(find_operation(loops, Prim::cast, to, from)) {
    widened_.reserve(sizeof(Block));
  }

  // `values` must have room for whole groups. The result lasts until the next call.
  [[nodiscard]] const std::byte* operator()(const std::byte* values, std::size_t n) {
    if (cast_.type == cast_.operand) return values;
    const Value narrow{values, group_length};
    cast_.loop(widened_.data(), narrow, narrow, narrow, whole_groups(n), cast_);
    return widened_.data();
  }

 private:
  Operation cast_;
  Memory widened_;
};

}  // namespace perch::cpu
