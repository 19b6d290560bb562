#pragma once
#include <cstdint>

#include "core/ir/scalar/primitive.h"

namespace perch::cpu {

// Evenly spaced i64 values, as positions along a row are. A bool is 0 or 1, with no step.
struct Ramp {
  std::int64_t start = 0;
  std::int64_t step = 0;
};

// The first `length` elements of a block follow `ramp`.
struct RampPrefix {
  Ramp ramp;
  std::int64_t length = 0;  // 0 if the later elements would not follow one for long either
};

// Rows and periods that are shorter than this take less time element by element.
inline constexpr std::int64_t shortest_ramp = 128;

// The result of an exact primitive on `n` elements of ramps, of which the last has type `operand`.
[[nodiscard]] RampPrefix apply_to_ramps(Prim prim, Type type, Type operand, Ramp a, Ramp b, Ramp c,
                                        std::int64_t n);

}  // namespace perch::cpu
