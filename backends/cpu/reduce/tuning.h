#pragma once
#include <cstdint>

#include "core/ir/scalar/algebra.h"
#include "planner/plan/kernel.h"

namespace perch::cpu {

// Which vector loops stand in for a combiner's `add`. They give the partial that it would.
enum class Tuning : std::uint8_t {
  none,
  float_sum,
  integer_sum,
  product,
  mean,
  moments,
  extreme,
  position,  // of an extreme
};

[[nodiscard]] Tuning tuning_of(const Accumulator& accumulator);

constexpr bool sums_floats(Tuning tuning) {
  return tuning == Tuning::float_sum || tuning == Tuning::mean || tuning == Tuning::moments;
}

// Whether each of its results is one f64 sum of every term, perhaps over their count. Short sums
// then go straight to the results, as making a partial of each would take longer than adding.
[[nodiscard]] bool is_plain_sum(const Accumulator& accumulator);

constexpr bool seeks_greatest(Combiner combiner) {
  return combiner == Combiner::max || combiner == Combiner::argmax;
}

// From the sums of the distances from `shift`, and of their squares.
inline algebra::perch_PartialMoments moments_of(double count, double shift, double distances,
                                                double squares) {
  return algebra::perch_Moments<double>{shift, distances, squares,
                                        static_cast<std::uint32_t>(count), true}
      .partial();
}

// Merges the sum of `count` terms into the partial of a `float_sum` or a `mean`.
inline void merge_sum(Partial& into, Tuning tuning, double count, double sum) {
  if (tuning == Tuning::mean) {
    algebra::merge_into(into, algebra::perch_PartialMean{sum, count});
  } else {
    algebra::merge_into(into, algebra::perch_PartialSum<double>{sum});
  }
}

}  // namespace perch::cpu
