#pragma once
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/primitive.h"

namespace perch::cpu {

// Elements are computed a block at a time, and a block is padded to whole groups. So every element
// goes through the same instructions, wherever it lies.
inline constexpr std::size_t block_length = 512;
inline constexpr std::size_t group_length = 32;
inline constexpr std::size_t cache_line = 64;

// A register's elements in one block. If they are all the same, only one group of them is there.
struct Value {
  const void* data = nullptr;
  std::size_t step = 0;  // in elements, from one group to the next: `group_length` or 0
};

struct Operation;
// Computes `n` elements, a multiple of `group_length`. `out` overlaps no operand, except that it
// may be a whole block `a` of its own type.
using Loop = void (*)(void* out, const Value& a, const Value& b, const Value& c, std::size_t n,
                      const Operation& operation);

struct Operation {
  Loop loop = nullptr;
  Prim prim = Prim::add;
  Type type = Type::f32;
  Type operand = Type::f32;  // of the last operand
  void* function = nullptr;  // SLEEF's, for `call_sleef`
  double limit = 0;          // if not 0, `function` is not trusted beyond it, nor where it gives 0
  std::int64_t offset = 0;   // what a gather adds to each address
};

// Sums of (x - shift) and of its square.
struct Deviations {
  double sum = 0;
  double squares = 0;
};

// Keys order as their values do, with -0 below +0 and NaNs beyond the infinities.
struct KeyRange {
  std::int64_t least = 0;
  std::int64_t greatest = 0;
};

// A running state for each element of a block. See `Partial` for what the members hold.
struct LaneStates {
  // Arrays a whole page apart would compete for the same sets of the cache.
  static constexpr std::size_t length = block_length + 40;

  double count[length];
  double value[length];
  double rest[length];
  double squares[length];
  std::int64_t integer[length];
  std::int64_t position[length];
};

// The loops, as compiled for one instruction set.
struct Kit {
  const char* name;

  // Null for a primitive that has no loop of its own. For `load`, `a` is the table and `operand`
  // the type of the addresses in `b`.
  Loop (*find_loop)(Prim prim, Type type, Type operand);
  Loop (*call_sleef)(Type type, bool binary);
  std::size_t vector_bytes;
  const char* sleef_prefix;  // of the variants whose lanes do not affect each other
  const char* sleef_suffix;

  // These move any number of elements of `bytes` bytes each.
  void (*fill)(void* out, Word word, std::size_t bytes, std::size_t n);
  void (*count)(void* out, Word start, Word step, std::size_t bytes, std::size_t n);
  void (*pick)(void* out, const void* in, std::int64_t stride, std::size_t bytes, std::size_t n);
  void (*interleave)(void* out, const void* const* channels, std::size_t width, std::size_t bytes,
                     std::size_t n);
  // Copies past the caches. Other threads see the bytes only after `finish_streams`.
  void (*stream)(void* out, const void* in, std::size_t bytes);
  void (*finish_streams)();

  // These reduce any number of elements, but at least one. The first two take f32 or f64.
  double (*sum)(const void* in, Type type, std::size_t n);
  Deviations (*deviations)(const void* in, Type type, std::size_t n, double shift);
  std::uint64_t (*integer_sum)(const std::uint64_t* in, std::size_t n);
  KeyRange (*key_range)(const void* in, Type type, std::size_t n);

  // These add one element to each of the first `n` states, where `mask` is 1.
  void (*add_to_sums)(LaneStates&, const double* in, const std::uint8_t* mask, std::size_t n);
  void (*add_to_moments)(LaneStates&, const double* in, const std::uint8_t* mask, std::size_t n);
  void (*add_to_extremes)(LaneStates&, const void* in, Type type, const std::uint8_t* mask,
                          std::size_t n, bool greatest, std::int64_t position);
};

// Calls `visit` with an unsigned integer of that many bytes.
template <class Visitor>
decltype(auto) visit_width(std::size_t bytes, Visitor&& visit) {
  switch (bytes) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

// Those that this processor can run, the fastest last.
[[nodiscard]] std::span<const Kit* const> available_kits();

}  // namespace perch::cpu
