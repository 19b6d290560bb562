#pragma once
#include <cstdint>

#include "planner/kernel.h"

namespace perch::cpu {

// What an accumulator knows of some of its elements.
struct Partial {
  double count = 0;
  // A float sum is `value + rest`, where `rest` holds what rounding lost. A float product is
  // `value`. For moments `value` is a shift near the mean, and `rest` the sum of distances from it.
  double value = 0;
  double rest = 0;
  double squares = 0;         // of the distances from the mean
  std::int64_t integer = 0;   // an integer sum or product, or an extreme's rank
  std::int64_t position = 0;  // of the extreme
};

// How an accumulator's partials are made.
enum class Method : std::uint8_t { sum, integer_sum, product, integer_product, moments, extreme };

[[nodiscard]] Method method_of(const Accumulator& accumulator);

constexpr bool seeks_greatest(Accumulator::Kind kind) {
  return kind == Accumulator::Kind::max || kind == Accumulator::Kind::argmax;
}
constexpr bool seeks_position(Accumulator::Kind kind) {
  return kind == Accumulator::Kind::argmin || kind == Accumulator::Kind::argmax;
}

void merge(Method method, Partial& into, const Partial& other);

// A statistic of all of the elements, as a value of `type`.
[[nodiscard]] Word finish(const Accumulator& accumulator, const Accumulator::Result& result,
                          const Partial& all, Type type);

}  // namespace perch::cpu
