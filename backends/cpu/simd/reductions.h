#pragma once
#include <hwy/highway.h>

#include <cmath>

#include "backends/cpu/simd/casts.h"
#include "backends/cpu/simd/keys.h"
#include "backends/cpu/simd/map.h"

namespace perch::cpu::PERCH_KIT {

namespace hn = hwy::HWY_NAMESPACE;

// Four chains of additions hide their latency, and lose fewer digits than one.
template <bool shifted, class T>
Deviations add_up(const T* in, std::size_t n, double shift) {
  const hn::ScalableTag<double> tag;
  using Vector = decltype(hn::Zero(tag));
  const std::size_t lanes = hn::Lanes(tag);
  const auto add = [&](const T* at, Vector& sum, Vector& squares) {
    Vector x;
    if constexpr (std::is_same_v<T, float>) {
      x = hn::PromoteTo(tag, hn::LoadU(hn::Rebind<float, decltype(tag)>(), at));
    } else {
      x = hn::LoadU(tag, at);
    }
    if constexpr (shifted) {
      x = hn::Sub(x, hn::Set(tag, shift));
      squares = hn::MulAdd(x, x, squares);
    }
    sum = hn::Add(sum, x);
  };
  const auto total = [&](Vector a, Vector b, Vector c, Vector d) {
    return hn::GetLane(hn::SumOfLanes(tag, hn::Add(hn::Add(a, b), hn::Add(c, d))));
  };
  Vector s0 = hn::Zero(tag), s1 = s0, s2 = s0, s3 = s0, q0 = s0, q1 = s0, q2 = s0, q3 = s0;
  std::size_t i = 0;
  for (; i + 4 * lanes <= n; i += 4 * lanes) {
    add(in + i, s0, q0);
    add(in + i + lanes, s1, q1);
    add(in + i + 2 * lanes, s2, q2);
    add(in + i + 3 * lanes, s3, q3);
  }
  for (; i + lanes <= n; i += lanes) add(in + i, s0, q0);
  Deviations tail;
  for (; i < n; ++i) {
    const double x = in[i] - shift;
    tail = {tail.sum + x, tail.squares + x * x};
  }
  return {total(s0, s1, s2, s3) + tail.sum, total(q0, q1, q2, q3) + tail.squares};
}

inline double sum(const void* in, Type type, std::size_t n) {
  return type == Type::f32 ? add_up<false>(static_cast<const float*>(in), n, 0).sum
                           : add_up<false>(static_cast<const double*>(in), n, 0).sum;
}

inline Deviations deviations(const void* in, Type type, std::size_t n, double shift) {
  return type == Type::f32 ? add_up<true>(static_cast<const float*>(in), n, shift)
                           : add_up<true>(static_cast<const double*>(in), n, shift);
}

inline std::uint64_t integer_sum(const std::uint64_t* in, std::size_t n) {
  std::uint64_t total = 0;
#pragma omp simd reduction(+ : total)
  for (std::size_t i = 0; i < n; ++i) total += in[i];
  return total;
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

inline void add_to_sums(LaneStates& states, const double* in, const u8* mask, std::size_t n) {
#pragma omp simd
  for (std::size_t i = 0; i < n; ++i) {
    const double x = blend(mask[i] != 0, in[i], 0.0);
    const double before = states.value[i];
    const double after = before + x;
    const double added = after - before;
    states.value[i] = after;
    states.rest[i] += (before - (after - added)) + (x - added);
    states.count[i] += mask[i];
  }
}

// Youngs and Cramer's update, on each value's distance from the first.
inline void add_to_moments(LaneStates& states, const double* in, const u8* mask, std::size_t n) {
#pragma omp simd
  for (std::size_t i = 0; i < n; ++i) {
    const bool counts = mask[i] != 0;
    const double before = states.count[i];
    const double start = blend(in[i] - in[i] == 0, in[i], 0.0);
    const double shift = blend(before == 0, start, states.value[i]);
    const double x = blend(counts, in[i] - shift, 0.0);
    const double gap = blend(counts, before * x - states.rest[i], 0.0);
    states.value[i] = shift;
    states.rest[i] += x;
    const double nan_if_infinite = blend(counts, in[i] - in[i], 0.0);
    states.squares[i] +=
        gap * (gap / blend(before == 0, 1.0, before * (before + 1))) + nan_if_infinite;
    states.count[i] = before + mask[i];
  }
}

// With a `position`, which is not negative, the two zeros are equal and the first of equals wins.
inline void add_to_extremes(LaneStates& states, const void* elements, Type type, const u8* mask,
                            std::size_t n, bool greatest, std::int64_t position) {
  visit_number(type, [=, &states]<class T>(T) {
    const auto* in = static_cast<const T*>(elements);
    const T zero = position < 0 ? -T{0} : T{0};
#pragma omp simd
    for (std::size_t i = 0; i < n; ++i) {
      const std::int64_t rank = rank_of(static_cast<T>(in[i] + zero), greatest);
      const bool wins = (mask[i] != 0) & ((rank < states.integer[i]) | (states.count[i] == 0));
      states.integer[i] = blend(wins, rank, states.integer[i]);
      states.position[i] = blend(wins, position, states.position[i]);
      states.count[i] += mask[i];
    }
  });
}

}  // namespace perch::cpu::PERCH_KIT
