#pragma once
#include <cmath>
#include <cstdint>

#include "backends/cpu/simd/keys.h"
#include "backends/cpu/simd/loop_set.h"
#include "planner/plan/kernel.h"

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

// Of two partials of a search, whether the first holds the winner.
constexpr bool outranks(const Partial& a, const Partial& b) {
  return a.integer < b.integer || (a.integer == b.integer && a.position < b.position);
}

// Turns the keys of one type into ranks. See `rank_of`.
class Ranking {
 public:
  explicit Ranking(Type type);

  [[nodiscard]] std::int64_t best(const KeyRange& range, Accumulator::Kind kind) const {
    if (range.greatest > highest_ || range.least < ~highest_) return nan_rank;
    const bool greatest = seeks_greatest(kind);
    std::int64_t key = greatest ? range.greatest : range.least;
    if (real_ && key == key_of(-0.0) && seeks_position(kind)) key = key_of(0.0);
    return greatest ? ~key : key;
  }

 private:
  bool real_;
  std::int64_t highest_;  // of the keys that are not a NaN's
};

// From the sums of the distances from `shift`, and of their squares.
inline Partial moments_of(double count, double shift, double distances, double squares) {
  const double spread = squares - distances * (distances / count);
  const bool overflowed = std::isinf(squares) && std::isfinite(distances);
  return {count, shift, distances, overflowed ? squares : spread < 0 ? 0 : spread};
}

inline void merge_sums(Partial& a, const Partial& b) {
  const double sum = a.value + b.value;
  const double added = sum - a.value;
  a.rest += b.rest + ((a.value - (sum - added)) + (b.value - added));
  a.value = sum;
}

// Chan's formula. The shifts are subtracted apart from the small sums, which keeps their digits.
inline void merge_moments(Partial& a, const Partial& b) {
  const double share = b.count / (a.count + b.count);
  const double apart = b.value - a.value;
  const double gap = apart + (b.rest / b.count - a.rest / a.count);
  a.squares += b.squares + gap * gap * (a.count * share);
  const double shift = a.value * (1 - share) + b.value * share;
  if (apart == 0) {
    a.rest += b.rest;
  } else {
    a.rest += b.rest + (a.count * (a.value - shift) + b.count * (b.value - shift));
    a.value = shift;
  }
}

inline void merge(Method method, Partial& into, const Partial& other) {
  if (other.count == 0) return;
  if (into.count == 0) {
    into = other;
    return;
  }
  const Word a = into.integer;
  const Word b = other.integer;
  switch (method) {
    case Method::sum: merge_sums(into, other); break;
    case Method::integer_sum: into.integer = static_cast<std::int64_t>(a + b); break;
    case Method::product: into.value *= other.value; break;
    case Method::integer_product: into.integer = static_cast<std::int64_t>(a * b); break;
    case Method::moments: merge_moments(into, other); break;
    case Method::extreme:
      if (outranks(other, into)) {
        into.integer = other.integer;
        into.position = other.position;
      }
  }
  into.count += other.count;
}

// A statistic of all of the elements, as a value of `type`.
[[nodiscard]] Word finish(const Accumulator& accumulator, const Accumulator::Result& result,
                          const Partial& all, Type type);

}  // namespace perch::cpu
