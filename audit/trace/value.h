#pragma once
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "audit/ptx/module.h"

// What is known of a register, in the first and the last warp of one block.
namespace perch::audit {

inline constexpr int warp_lanes = 32;
inline constexpr int lane_count = 2 * warp_lanes;
using Lanes = std::array<std::uint64_t, lane_count>;
using LaneMask = std::uint64_t;

using Traits = unsigned;
inline constexpr Traits on_thread = 1;
inline constexpr Traits on_block = 2;
inline constexpr Traits on_loop = 4;
inline constexpr Traits on_argument = 8;  // or on constant memory, which the host knows as well
inline constexpr Traits on_grid = 16;
inline constexpr Traits on_data = 32;
inline constexpr Traits scattered = 64;  // on data that differs between the threads of a warp
inline constexpr Traits untraced = 128;  // its lanes mean nothing
inline constexpr Traits doubtful = 256;  // an argument decides which of its lanes are equal
inline constexpr Traits striding = 512;  // a loop moves it by more than a cache line
inline constexpr Traits guessed = on_argument | on_grid | on_data | untraced;
inline constexpr Traits beyond_host = on_thread | on_block | on_data | untraced;

struct Range {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;

  [[nodiscard]] bool is_finite() const { return std::isfinite(high - low); }
  [[nodiscard]] Range with(Range other) const {
    return {std::fmin(low, other.low), std::fmax(high, other.high)};
  }
};

struct Value {
  // Exact where they follow from the thread's index. An argument stands in as a large round number,
  // and data as random bits that are equal where the addresses were.
  Lanes lanes{};
  Traits traits = 0;
  Range range;              // of an address: from its object's start
  int object = -1;          // which it points into, if it is a pointer
  bool is_pointer = false;  // for certain: any argument of 8 bytes might be one
  int argument = -1;        // an object that the host fills, and that it was computed from
  int access = -1;          // the load that it is a plain copy of
  int depth = 0;            // the longest chain of fused multiplications that made it

  int counter = -1;  // the register that a loop carries, if this is that plus something
  Traits added = 0;  // of that something

  // Of a predicate.
  double gap = 0;     // from the counter to what it is compared with
  Range bound;        // of that
  double chance = 0;  // of the outcome that no lane shows
};

[[nodiscard]] Value number_value(std::uint64_t number, Traits traits = 0);
[[nodiscard]] Value untraced_value();
[[nodiscard]] std::uint64_t mixed(std::uint64_t first, std::uint64_t second);
// Whether it differs within a warp.
[[nodiscard]] bool varies(const Lanes& lanes, LaneMask mask = ~LaneMask{0});
[[nodiscard]] LaneMask true_lanes(const Value& predicate);
// Makes it data that differs in each thread.
void scatter(Value& value);
[[nodiscard]] std::int64_t as_type(std::uint64_t bits, ptx::Scalar type);
[[nodiscard]] Range range_of(ptx::Scalar type);

// The result of an instruction that touches no memory.
[[nodiscard]] Value evaluate(const ptx::Instruction& instruction, std::span<const Value> inputs);
// A result of which only this is known: equal inputs give equal ones.
[[nodiscard]] Value opaque(std::span<const Value> inputs, std::uint64_t seed);

}  // namespace perch::audit
