#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>
#include <vector>

#include "backends/cpu/run/algorithms.h"
#include "backends/cpu/run/key_order.h"
#include "core/base/system/stop.h"

namespace perch::cpu {
namespace {

constexpr int bucket_bits = 10;
constexpr std::size_t bucket_count = 1 << bucket_bits;
constexpr std::size_t sampled_keys = 64;
constexpr double additions_a_key = 20;

// Counts a row's keys in buckets, and sorts only the buckets that hold a wanted rank.
template <class Key>
void select_in_row(KeyOrder<Key> order, std::span<const Key> row,
                   std::span<const std::int64_t> ranks, Key* result, Memory& scratch) {
  const std::size_t n = row.size();
  auto* kept = reinterpret_cast<Key*>(scratch.reserve(n * (sizeof(Key) + sizeof(std::uint16_t))));
  auto* buckets = reinterpret_cast<std::uint16_t*>(kept + n);

  // The bounds come from a sample, and keys beyond them go to the end buckets.
  Key low = ~Key{0};
  Key high = 0;
  for (std::size_t i = 0; i < n; i += n / sampled_keys | 1U) {
    low = std::min(low, order.key_of(row[i]));
    high = std::max(high, order.key_of(row[i]));
  }
  const int shift = std::max(static_cast<int>(std::bit_width(high - low)) - bucket_bits, 0);
  std::array<std::size_t, bucket_count> counts{};
  in_stoppable_pieces(n, [=, &counts](std::size_t begin, std::size_t end) {
#pragma omp simd
    for (std::size_t i = begin; i < end; ++i) {
      const Key key = order.key_of(row[i]);
      const Key raised = key < low ? low : key;
      buckets[i] = static_cast<std::uint16_t>(((raised > high ? high : raised) - low) >> shift);
    }
    for (std::size_t i = begin; i < end; ++i) ++counts[buckets[i]];
  });

  std::array<std::size_t, bucket_count> ends{};
  std::partial_sum(counts.begin(), counts.end(), ends.begin());
  const auto bucket_at = [&](std::size_t rank) {
    return std::ranges::upper_bound(ends, rank) - ends.begin();
  };
  std::array<std::uint8_t, bucket_count> is_wanted{};
  for (const std::int64_t rank : ranks) is_wanted[bucket_at(rank)] = 1;

  std::size_t count = 0;
  in_stoppable_pieces(n, [=, &is_wanted, &count](std::size_t begin, std::size_t end) {
    std::size_t at = count;
    for (std::size_t i = begin; i < end; ++i) {
      kept[at] = row[i];
      at += is_wanted[buckets[i]];
    }
    count = at;
  });
  order.to_keys(kept, kept, count);
  Memory spare;
  Scheduler alone(1);
  sort_each({kept, kept, type_of<Key>(), 1, static_cast<std::int64_t>(count)}, spare, alone);

  std::array<std::size_t, bucket_count> skipped{};  // before each bucket
  for (std::size_t bucket = 1; bucket < bucket_count; ++bucket) {
    skipped[bucket] = skipped[bucket - 1] + (is_wanted[bucket - 1] != 0 ? 0 : counts[bucket - 1]);
  }
  for (const std::int64_t rank : ranks) {
    *result++ = order.bits_of(kept[rank - skipped[bucket_at(rank)]]);
  }
}

template <class Key>
void select_as(const Rows& rows, const std::int64_t* ranks, std::size_t wanted,
               Scheduler& scheduler) {
  const double cost = additions_a_key * static_cast<double>(rows.length);
  std::vector<Memory> scratch(scheduler.threads_for(rows.count, cost * rows.count));
  scheduler.run(scratch.size(), rows.count, [&](std::size_t slot, std::int64_t row) {
    check_for_stop(cost);
    const Key* first = static_cast<const Key*>(rows.source) + row * rows.length;
    select_in_row(KeyOrder<Key>(rows.type), std::span(first, rows.length),
                  std::span(ranks + row * wanted, wanted),
                  static_cast<Key*>(rows.result) + row * wanted, scratch[slot]);
  });
}

}  // namespace

void select_each(const Rows& rows, const std::int64_t* ranks, std::int64_t rank_count,
                 Scheduler& scheduler) {
  if (rows.count == 0 || rows.length == 0) return;
  const std::size_t wanted = rank_count / rows.count;
  if (size_of(rows.type) == 4) return select_as<std::uint32_t>(rows, ranks, wanted, scheduler);
  select_as<std::uint64_t>(rows, ranks, wanted, scheduler);
}

}  // namespace perch::cpu
