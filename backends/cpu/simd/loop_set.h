#pragma once
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/ir/scalar/primitive.h"

namespace perch::cpu {

// Elements are computed a block at a time, and a block is padded to whole groups. So every element
// goes through the same instructions, wherever it lies.
inline constexpr std::size_t block_length = 512;
inline constexpr std::size_t group_length = 32;
inline constexpr std::size_t cache_line = 64;
inline constexpr std::int64_t row_channels = 4;  // of a table whose rows are gathered whole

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
  Word constants[2] = {};    // an idiom's K and L
};

// Several primitives that one loop computes. See `Matcher` for the form.
struct Idiom {
  std::string_view form;
  Type type = Type::f32;
  std::array<Type, 3> operands{};  // of its a, b and c
  Loop loop = nullptr;
};

// Element i is the sum of `weights[k] * samples[addresses[i] - k * stride]`, by a fused
// multiply-add for each k in turn that is below `length` and no more than `positions[i]`.
struct FilterArgs {
  const void* samples = nullptr;
  const void* weights = nullptr;
  Type weight_type = Type::f32;  // f32, or that of the sum
  std::int64_t length = 0;
  std::int64_t stride = 0;
  Value addresses;  // i64. If it has no data, they are 0, 1, 2 and so on, and use every weight
  Value positions;  // i64
};
using FilterLoop = void (*)(void* out, const FilterArgs& args, std::size_t n);

// Cache lines that will soon be read. They may lie past an array, where no pointer may.
struct Lines {
  std::uintptr_t next = 0;
  std::uintptr_t end = 0;

  [[gnu::always_inline]] void fetch(std::size_t count) {
    if (next >= end) return;
    for (std::size_t line = 0; line < count; ++line, next += cache_line) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);
    }
  }
  [[gnu::always_inline]] void fetch_rest() {
    while (next < end) fetch(1);
  }
  [[gnu::always_inline]] Lines take(std::size_t bytes) {
    const std::uintptr_t start = next;
    next = bytes < end - next ? next + bytes : end;
    return {start, next};
  }
  [[gnu::always_inline]] Lines take_half() { return take((end - next) / 2); }
};

// One term of a weighted sum of rows.
struct Tap {
  const void* samples = nullptr;
  Word weight = 0;
  const void* weights = nullptr;  // one for each element, in its place
};
enum class TapForm : std::uint8_t {
  rounded,   // each product is rounded before it is added
  fused,     // it is not
  varying,   // likewise, with `weights`
  optional,  // likewise, but a weight of 0 adds nothing, whatever its sample
};
// Adds each tap in turn to `start`, for `n` elements and at least a group of them.
using TapLoop = void (*)(void* out, const Value& start, std::span<const Tap> taps, std::size_t n,
                         Lines ahead);

// Byte or word k from `out + to` becomes number `order[k]` from `in + from`. Those count bytes.
struct Shuffle {
  static constexpr std::int64_t most_lanes = 16;

  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint8_t order[most_lanes] = {};
};
struct ShuffleLoop {
  std::int64_t lane_bytes = 1;
  std::int64_t lanes = 0;  // that each shuffle reads and writes
  void (*loop)(std::byte* out, const std::byte* in, std::span<const Shuffle> shuffles) = nullptr;
};

// `out[row * pitch + column]` becomes `in[row * row_step + column * column_step]`.
struct TransposeArgs {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t pitch = 0;
  std::int64_t row_step = 0;  // small
  std::int64_t column_step = 0;
};

// A second-order filter with a series in each lane. By fused multiply-adds, a round makes x into
// `y = forward[0] * x + delays[0]`, and delay k into `back[k] * y + (forward[k + 1] * x + the
// next)`.
struct Section {
  double forward[3] = {};
  double back[2] = {};
  double* delays[2] = {};
};

// Keys order as their values do, with -0 below +0 and NaNs beyond the infinities.
struct KeyRange {
  std::int64_t least = INT64_MAX;
  std::int64_t greatest = INT64_MIN;
};

// What to find out about a run of elements. `squares` needs `sum`.
struct Wanted {
  bool sum = false;
  bool squares = false;
  bool range = false;
};

struct Summary {
  std::int64_t count = 0;
  double sum = 0;
  double shift = 0;      // near enough to the mean that `squares` keeps the variance's digits
  double distances = 0;  // the sum of x - shift
  double squares = 0;    // and of its square
  KeyRange range;
};

// A running state for each element of a block.
struct LaneStates {
  // Arrays a whole page apart would compete for the same sets of the cache.
  static constexpr std::size_t length = block_length + 40;

  double count[length];
  double value[length];    // a sum, or the shift of moments
  double rest[length];     // what that sum has rounded off, or the sum of distances from the shift
  double squares[length];  // of the distances from the mean
  std::int64_t rank[length];  // of an extreme: see `rank_of`
  std::int64_t position[length];
};

// Plain sums for each element of a block, over a few blocks.
struct LaneBatch {
  alignas(cache_line) double sum[block_length];  // of x, or with squares of x - shift
  double shift[block_length];
  double squares[block_length];
};

// The loops, as compiled for one instruction set.
struct LoopSet {
  const char* name;

  // Null for a primitive that has no loop of its own. For `load`, `a` is the table and `operand`
  // the type of the addresses in `b`.
  Loop (*find_loop)(Prim prim, Type type, Type operand);
  std::span<const Idiom> idioms;
  // As `load`, for i32 addresses of rows of 4-byte entries. Each channel fills a block of `out`.
  Loop gather_rows;                                                 // may be null
  FilterLoop (*find_filter_loop)(Type type, Type samples);          // may give null
  TapLoop (*find_tap_loop)(Type type, Type samples, TapForm form);  // never null if both are f32
  // As `load`, for i32 addresses that count bytes. It gives the 2 or 4 bytes from each as a u32.
  Loop (*find_word_gather)(std::int64_t bytes);
  Loop (*call_sleef)(Type type, bool binary);
  void* (*find_in_sleef)(Prim prim, Type type);  // for a float type; null if SLEEF lacks it
  // In place, on a row of whole groups for each round.
  void (*filter_section)(double* rows, std::size_t rounds, std::size_t width, const Section&);

  // These move any number of elements of `bytes` bytes each.
  void (*fill)(void* out, Word word, std::size_t bytes, std::size_t n);
  void (*count)(void* out, Word start, Word step, std::size_t bytes, std::size_t n);
  void (*pick)(void* out, const void* in, std::int64_t stride, std::size_t bytes, std::size_t n);
  void (*interleave)(void* out, const void* const* channels, std::size_t width, std::size_t bytes,
                     std::size_t n);
  void (*transpose)(void* out, const void* in, std::size_t bytes, const TransposeArgs& args);
  ShuffleLoop (*find_shuffle_loop)(std::size_t bytes);
  // Copies past the caches. Other threads see the bytes only after `flush_uncached`.
  void (*copy_uncached)(void* out, const void* in, std::size_t bytes);
  void (*flush_uncached)();

  // These reduce any number of elements, but at least one. The sums of integer `values` come from
  // their copies in `reals`, which are f64. Only with f32 may a summary of squares be continued.
  void (*summarize)(Summary& so_far, const void* values, const void* reals, Type type,
                    std::size_t n, Wanted wanted, Lines ahead);
  std::uint64_t (*integer_sum)(const std::uint64_t* in, std::size_t n);
  // The sum that `summarize` gives, of each of several dense rows of f32 or f64. `sums` must have
  // room for whole vectors.
  void (*sum_rows)(double* sums, const void* in, Type type, std::size_t rows, std::size_t length,
                   Lines ahead);
  // Writes each sum over `divisor` as f32 or f64, as the combiners of sums and means finish it.
  void (*finish_sums)(void* out, Type type, const double* sums, double divisor, std::size_t n);

  // Adds whole groups of f32 or f64. The first block of a batch gives the shifts.
  void (*add_to_batch)(LaneBatch&, const void* in, Type type, std::size_t n, bool squares,
                       bool is_first, Lines ahead);
  // Adds several blocks in turn, of any length, to sums that have begun.
  void (*add_all_to_batch)(LaneBatch&, std::span<const void* const> blocks, Type type,
                           std::size_t n);
  // These add one element to each of the first `n` states, where `mask` is 1.
  void (*add_to_sums)(LaneStates&, const double* in, const std::uint8_t* mask, std::size_t n);
  void (*add_to_moments)(LaneStates&, const double* in, const std::uint8_t* mask, std::size_t n);
  void (*add_to_extremes)(LaneStates&, const void* in, Type type, const std::uint8_t* mask,
                          std::size_t n, bool greatest, std::int64_t position);
};

// Whether `pick` takes a vector at a time.
[[gnu::always_inline]] constexpr bool has_vector_pick(std::int64_t stride, std::size_t bytes) {
  return (stride >= -1 && stride <= 4) || (bytes <= 2 && (stride == 6 || stride == 8));
}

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
[[nodiscard]] std::span<const LoopSet* const> available_loop_sets();

}  // namespace perch::cpu
