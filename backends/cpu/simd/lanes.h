#pragma once
#include "backends/cpu/simd/casts.h"
#include "backends/cpu/simd/keys.h"
#include "backends/cpu/simd/widths.h"

// Reductions in which each element of a block goes to a result of its own.
namespace perch::cpu::PERCH_ISA {

template <bool squares, bool is_first, class T>
void add_block(LaneBatch& batch, const T* in, std::size_t n, Lines ahead) {
  for (std::size_t group = 0; group < n; group += group_length) {
    ahead.fetch(group_length * sizeof(T) / cache_line);
#pragma omp simd
    for (std::size_t k = 0; k < group_length; ++k) {
      const std::size_t i = group + k;
      double x = in[i];
      if constexpr (squares) {
        if constexpr (is_first) batch.shift[i] = blend(x - x == 0, x, 0.0);
        x -= batch.shift[i];
        batch.squares[i] = is_first ? x * x : batch.squares[i] + x * x;
      }
      batch.sum[i] = is_first ? x : batch.sum[i] + x;
    }
  }
  ahead.fetch_rest();
}

inline void add_to_batch(LaneBatch& batch, const void* elements, Type type, std::size_t n,
                         bool squares, bool is_first, Lines ahead) {
  const auto add = [&]<class T>(const T* in) {
    constexpr decltype(&add_block<true, true, T>) loops[2][2] = {
        {add_block<false, false, T>, add_block<false, true, T>},
        {add_block<true, false, T>, add_block<true, true, T>}};
    loops[squares][is_first](batch, in, n, ahead);
  };
  if (type == Type::f32) return add(static_cast<const float*>(elements));
  add(static_cast<const double*>(elements));
}

template <std::size_t count, class Tag, class T>
void add_blocks_at(Tag tag, double* totals, std::span<const void* const> blocks, std::size_t first,
                   T) {
  const std::size_t lanes = hn::Lanes(tag);
  decltype(hn::Zero(tag)) sums[count];
#pragma GCC unroll 8
  for (std::size_t k = 0; k < count; ++k) sums[k] = hn::LoadU(tag, totals + first + k * lanes);
  for (const void* block : blocks) {
    const T* in = static_cast<const T*>(block) + first;
#pragma GCC unroll 8
    for (std::size_t k = 0; k < count; ++k)
      sums[k] = hn::Add(sums[k], load_as(tag, in + k * lanes));
  }
#pragma GCC unroll 8
  for (std::size_t k = 0; k < count; ++k) hn::StoreU(sums[k], tag, totals + first + k * lanes);
}

[[gnu::flatten]] inline void add_all_to_batch(LaneBatch& batch, std::span<const void* const> blocks,
                                              Type type, std::size_t n) {
  const auto add = [&](auto zero) {
    constexpr std::size_t many = 8;
    const hn::ScalableTag<double> tag;
    std::size_t i = 0;
    for (; i + many * hn::Lanes(tag) <= n; i += many * hn::Lanes(tag))
      add_blocks_at<many>(tag, batch.sum, blocks, i, zero);
    for (; i + hn::Lanes(tag) <= n; i += hn::Lanes(tag))
      add_blocks_at<1>(tag, batch.sum, blocks, i, zero);
    for (; i < n; ++i) add_blocks_at<1>(hn::CappedTag<double, 1>(), batch.sum, blocks, i, zero);
  };
  type == Type::f32 ? add(0.0F) : add(0.0);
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
      const bool wins = (mask[i] != 0) & ((rank < states.rank[i]) | (states.count[i] == 0));
      states.rank[i] = blend(wins, rank, states.rank[i]);
      states.position[i] = blend(wins, position, states.position[i]);
      states.count[i] += mask[i];
    }
  });
}

}  // namespace perch::cpu::PERCH_ISA
