#pragma once
#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "backends/cpu/simd/casts.h"
#include "backends/cpu/simd/keys.h"
#include "backends/cpu/simd/widths.h"

// Reductions of a run of neighbours to one result.
namespace perch::cpu::PERCH_ISA {

inline constexpr hn::ScalableTag<double> doubles;
using Doubles = decltype(hn::Zero(doubles));

inline Doubles load_doubles(const double* at) { return hn::LoadU(doubles, at); }
inline Doubles load_doubles(const float* at) {
  return hn::PromoteTo(doubles, hn::LoadU(hn::Rebind<float, decltype(doubles)>(), at));
}

inline constexpr std::size_t double_lanes = hn::MaxLanes(doubles);
inline constexpr std::size_t short_run = 64;  // it takes one chain

// Lane k of the result is the sum of the lanes of vector k, added in pairs of neighbours.
template <std::size_t count, class Tag>
Doubles sum_each(Tag tag, Doubles* vectors) {
  if constexpr (count == 1) {
    return vectors[0];
  } else {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < count / 2; ++k) {
      const Doubles first = vectors[2 * k];
      const Doubles second = vectors[2 * k + 1];
      vectors[k] = hn::Add(ConcatEven(tag, second, first), ConcatOdd(tag, second, first));
    }
    return sum_each<count / 2>(tag, vectors);
  }
}

// Four chains of additions hide their latency, and lose fewer digits than one.
struct Chains {
  Doubles a = hn::Zero(doubles), b = a, c = a, d = a;

  [[nodiscard]] double total() const {
    // The compiler keeps one of these copies, and so takes a step for each halving.
    Doubles copies[double_lanes];
    std::fill_n(copies, double_lanes, hn::Add(hn::Add(a, b), hn::Add(c, d)));
    return hn::GetLane(sum_each<double_lanes>(doubles, copies));
  }
};

// The range of f32 keys, from the bits as they are. As unsigned numbers, they rise from +0 through
// the positive values and on from -0 through the negative ones.
class SingleRange {
 public:
  explicit SingleRange(float first) : low_(hn::Set(words, std::bit_cast<std::uint32_t>(first))) {}

  void add_many(const float* at, std::size_t n) {
    for (std::size_t i = 0; i < n; i += hn::Lanes(singles))
      add(hn::BitCast(words, hn::LoadU(singles, at + i)));
  }
  void add_one(float value) { add(hn::BitCast(words, hn::Set(singles, value))); }

  [[nodiscard]] KeyRange range() const {
    const auto low = static_cast<std::int32_t>(hn::GetLane(hn::MinOfLanes(words, low_)));
    const auto high = static_cast<std::int32_t>(hn::GetLane(hn::MaxOfLanes(words, high_)));
    const std::int32_t positive = hn::GetLane(hn::MaxOfLanes(integers, signed_high_));
    return {reorder_bits<float>(high < 0 ? high : low),
            reorder_bits<float>(positive >= 0 ? positive : low)};
  }

 private:
  static constexpr hn::ScalableTag<std::uint32_t> words{};
  static constexpr hn::ScalableTag<std::int32_t> integers{};
  using Words = decltype(hn::Zero(words));

  void add(Words bits) {
    low_ = hn::Min(low_, bits);
    high_ = hn::Max(high_, bits);
    signed_high_ = hn::Max(signed_high_, hn::BitCast(integers, bits));
  }

  Words low_;
  Words high_ = low_;
  decltype(hn::Zero(integers)) signed_high_ = hn::BitCast(integers, low_);
};

inline void extend(KeyRange& range, const KeyRange& more) {
  range = {std::min(range.least, more.least), std::max(range.greatest, more.greatest)};
}

// Adds up the values or their distances from `found.shift`, the squares of those distances, or
// both; and finds the range, of f32 only. It fetches a line of `ahead` for each that it reads.
template <Wanted wanted, class T>
[[gnu::flatten]] void pass_over(const T* in, std::size_t n, Lines ahead, Summary& found) {
  constexpr bool sums_distances = wanted.squares && std::is_same_v<T, double>;
  constexpr std::size_t lanes = double_lanes;
  constexpr std::size_t stride = std::max(4 * lanes, cache_line / sizeof(T));
  const double shift = found.shift;
  Chains sums;
  Chains squares;
  SingleRange range(static_cast<float>(in[0]));
  const auto add = [&](const T* at, Doubles& sum, Doubles& square) {
    const Doubles x = load_doubles(at);
    const Doubles distance = hn::Sub(x, hn::Set(doubles, shift));
    if constexpr (wanted.sum) sum = hn::Add(sum, sums_distances ? distance : x);
    if constexpr (wanted.squares) square = hn::MulAdd(distance, distance, square);
  };
  const auto add_pair = [&](const T* at, Doubles Chains::*first, Doubles Chains::*second) {
    add(at, sums.*first, squares.*first);
    add(at + lanes, sums.*second, squares.*second);
    if constexpr (wanted.range) range.add_many(at, 2 * lanes);
  };
  std::size_t i = 0;
  for (; n > short_run && i + stride <= n; i += stride) {
    ahead.fetch(stride * sizeof(T) / cache_line);
    for (std::size_t k = 0; k < stride; k += 4 * lanes) {
      add_pair(in + i + k, &Chains::a, &Chains::b);
      add_pair(in + i + k + 2 * lanes, &Chains::c, &Chains::d);
    }
  }
  ahead.fetch_rest();
  for (; i + 2 * lanes <= n; i += 2 * lanes) add_pair(in + i, &Chains::a, &Chains::a);
  double sum = 0;
  double square = 0;
  for (; i < n; ++i) {
    const double distance = in[i] - shift;
    sum += sums_distances ? distance : in[i];
    square += distance * distance;
    if constexpr (wanted.range) range.add_one(in[i]);
  }
  if constexpr (wanted.sum) (sums_distances ? found.distances : found.sum) += sums.total() + sum;
  if constexpr (wanted.squares) found.squares += squares.total() + square;
  if constexpr (wanted.range) extend(found.range, range.range());
}

inline double finite_or_zero(double x) { return std::isfinite(x) ? x : 0; }

// An f32 leaves so many of a double's digits spare that any of the values will do as the shift, and
// that their sum is exact whenever they lie close together.
template <bool range>
void summarize_singles(const float* in, std::size_t n, Wanted wanted, Lines ahead, Summary& found) {
  if (!wanted.sum) return pass_over<Wanted{.range = range}>(in, n, ahead, found);
  if (!wanted.squares) return pass_over<Wanted{.sum = true, .range = range}>(in, n, ahead, found);
  if (found.count == static_cast<std::int64_t>(n)) found.shift = finite_or_zero(in[0]);
  pass_over<Wanted{.sum = true, .squares = true, .range = range}>(in, n, ahead, found);
  found.distances = found.sum - found.shift * static_cast<double>(found.count);
}

inline KeyRange key_range(const void* elements, Type type, std::size_t n) {
  return visit_number(type, [=]<class T>(T) {
    const auto* in = static_cast<const KeyOf<T>*>(elements);
    KeyOf<T> least = reorder_bits<T>(in[0]);
    KeyOf<T> greatest = least;
    for (std::size_t i = 0; i < n; ++i) {
      const KeyOf<T> key = reorder_bits<T>(in[i]);
      least = key < least ? key : least;
      greatest = key > greatest ? key : greatest;
    }
    return KeyRange{least, greatest};
  });
}

inline void summarize(Summary& found, const void* values, const void* reals, Type type,
                      std::size_t n, Wanted wanted, Lines ahead) {
  found.count += static_cast<std::int64_t>(n);
  if (type == Type::f32) {
    const auto* in = static_cast<const float*>(values);
    (wanted.range ? summarize_singles<true> : summarize_singles<false>)(in, n, wanted, ahead,
                                                                        found);
    return;
  }
  const auto* in = static_cast<const double*>(reals);
  if (wanted.sum) {
    pass_over<Wanted{.sum = true}>(in, n, wanted.squares ? ahead.take_half() : ahead, found);
  } else {
    ahead.fetch_rest();
  }
  if (wanted.range) extend(found.range, key_range(values, type, n));
  if (wanted.squares) {
    found.shift = finite_or_zero(found.sum / static_cast<double>(n));
    pass_over<Wanted{.sum = true, .squares = true}>(in, n, ahead, found);
  }
}

// In the order of `pass_over`, but a vector's worth of rows at a time, since adding up the lanes of
// each would be most of the work. The last row stands in for any that are missing.
template <class T>
void sum_short_rows(double* sums, const T* in, std::size_t rows, std::size_t length, Lines& ahead) {
  constexpr std::size_t lanes = double_lanes;
  const std::size_t in_pairs = length - length % (2 * lanes);
  const T* row[lanes];
  Doubles chains[lanes];
#pragma GCC unroll 8
  for (std::size_t k = 0; k < lanes; ++k) {
    row[k] = in + std::min(k, rows - 1) * length;
    chains[k] = hn::Zero(doubles);
  }
  for (std::size_t i = 0; i < in_pairs; i += lanes) {
    ahead.fetch(std::max<std::size_t>(lanes * lanes * sizeof(T) / cache_line, 1));
#pragma GCC unroll 8
    for (std::size_t k = 0; k < lanes; ++k)
      chains[k] = hn::Add(chains[k], load_doubles(row[k] + i));
  }
  hn::StoreU(sum_each<lanes>(doubles, chains), doubles, sums);
  for (std::size_t k = 0; k < lanes && in_pairs < length; ++k)
    sums[k] += std::accumulate(row[k] + in_pairs, row[k] + length, 0.0);
}

template <class T>
[[gnu::flatten]] void sum_rows_of(double* sums, const T* in, std::size_t rows, std::size_t length,
                                  Lines ahead) {
  if (length <= short_run) {
    for (std::size_t row = 0; row < rows; row += double_lanes)
      sum_short_rows(sums + row, in + row * length, rows - row, length, ahead);
  } else {
    for (std::size_t row = 0; row < rows; ++row, in += length) {
      Summary found;
      pass_over<Wanted{.sum = true}>(in, length, ahead.take(length * sizeof(T)), found);
      sums[row] = found.sum;
    }
  }
  ahead.fetch_rest();
}

inline void sum_rows(double* sums, const void* in, Type type, std::size_t rows, std::size_t length,
                     Lines ahead) {
  if (type == Type::f32)
    return sum_rows_of(sums, static_cast<const float*>(in), rows, length, ahead);
  sum_rows_of(sums, static_cast<const double*>(in), rows, length, ahead);
}

inline void finish_sums(void* results, Type type, const double* sums, double divisor,
                        std::size_t n) {
  const auto finish = [=]<class T>(T* out, auto divide) {
#pragma omp simd
    for (std::size_t i = 0; i < n; ++i) {
      // A sum starts from +0, and every NaN is the same.
      const double value = divide(0.0 + sums[i]);
      out[i] =
          static_cast<T>(blend(value == value, value, std::numeric_limits<double>::quiet_NaN()));
    }
  };
  const auto finish_with = [=](auto divide) {
    if (type == Type::f32) return finish(static_cast<float*>(results), divide);
    finish(static_cast<double*>(results), divide);
  };
  if (divisor == 1) return finish_with([](double sum) { return sum; });
  finish_with([=](double sum) { return sum / divisor; });
}

inline std::uint64_t integer_sum(const std::uint64_t* in, std::size_t n) {
  std::uint64_t total = 0;
#pragma omp simd reduction(+ : total)
  for (std::size_t i = 0; i < n; ++i) total += in[i];
  return total;
}

}  // namespace perch::cpu::PERCH_ISA
