#include "backends/cpu/run/sort.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "core/base/system/stop.h"

namespace perch::cpu {
namespace {

// Highway 1.0 asks the system for a seed in each call, which takes as long as inserting this many.
constexpr std::size_t longest_insertion = 30;
constexpr int bucket_bits = 10;
constexpr std::size_t bucket_count = 1 << bucket_bits;
constexpr std::size_t least_dealt_keys = 256 * bucket_count;
constexpr std::size_t sampled_keys = 256;
constexpr double additions_a_key = 50;

using Buckets = std::array<std::size_t, bucket_count>;

template <class Key>
struct Bounds {
  // Of every `step`th key.
  Bounds(const Key* keys, std::size_t n, std::size_t step) : low(keys[0]), high(keys[0]) {
    for (std::size_t i = 0; i < n; i += step) {
      low = std::min(low, keys[i]);
      high = std::max(high, keys[i]);
    }
    bits = static_cast<int>(std::bit_width<Key>(high - low));
  }

  // Keys beyond the bounds go to the end ones.
  [[nodiscard]] std::size_t bucket_of(Key key) const {
    return (std::clamp(key, low, high) - low) >> std::max(bits - bucket_bits, 0);
  }

  Key low;
  Key high;
  int bits;  // that tell the keys apart, once `low` is taken off
};

template <class Key>
void count_buckets(const Key* keys, std::size_t n, Bounds<Key> bounds, Buckets& counts) {
  counts = {};
  in_stoppable_pieces(n, [keys, bounds, &counts](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) ++counts[bounds.bucket_of(keys[i])];
  });
}

// Each bucket's place moves from its start to its end.
template <class Key>
void fill_buckets(const Key* keys, std::size_t n, Bounds<Key> bounds, Buckets& places, Key* to) {
  in_stoppable_pieces(n, [keys, bounds, to, &places](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const Key key = keys[i];
      Key* place = to + places[bounds.bucket_of(key)]++;
      *place = key;
      // The processor cannot follow so many write positions by itself.
      const std::uintptr_t next_line = reinterpret_cast<std::uintptr_t>(place) + cache_line;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the array, where no pointer may
      __builtin_prefetch(reinterpret_cast<void*>(next_line), 1);
    }
  });
}

template <class Key>
void insert_each(const Key* keys, Key* out, std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) {
    // Without a branch, which would be mispredicted once for each key.
    Key moving = keys[i];
    for (std::size_t k = 0; k < i; ++k) {
      const Key held = out[k];
      out[k] = std::min(held, moving);
      moving = std::max(held, moving);
    }
    out[i] = moving;
  }
}

}  // namespace

template <class Key>
void sort_keys(const Key* keys, Key* out, std::size_t n) {
  if (n <= longest_insertion) return insert_each(keys, out, n);
  check_for_stop(additions_a_key * static_cast<double>(n));
  if (keys != out) std::copy_n(keys, n, out);
  hwy::Sorter()(out, n, hwy::SortAscending());
}

// Each thread deals a part of the keys into buckets, which are then sorted apart. The bounds come
// from a sample, so that a few outliers leave no buckets empty.
template <class Key>
void sort_keys(const Key* keys, Key* out, std::size_t n, Memory& scratch, Scheduler& scheduler) {
  const std::size_t parts = scheduler.threads_for(bucket_count, additions_a_key * n);
  if (n <= (parts > 1 ? least_dealt_keys : longest_whole_sort)) return sort_keys(keys, out, n);
  auto* places =
      reinterpret_cast<Buckets*>(scratch.reserve(parts * sizeof(Buckets) + n * sizeof(Key)));
  auto* spare = reinterpret_cast<Key*>(places + parts);

  const Bounds bounds(keys, n, n / sampled_keys | 1U);
  const auto for_each_part = [&](const auto& work) {
    scheduler.run(parts, parts, [&](std::size_t, std::size_t part) {
      const std::size_t start = n * part / parts;
      work(keys + start, n * (part + 1) / parts - start, places[part]);
    });
  };
  for_each_part([&](const Key* first, std::size_t count, Buckets& own) {
    count_buckets(first, count, bounds, own);
  });
  for (std::size_t bucket = 0, next = 0; bucket < bucket_count; ++bucket) {
    for (std::size_t part = 0; part < parts; ++part) {
      const std::size_t count = std::exchange(places[part][bucket], next);
      next += count;
    }
  }
  for_each_part([&](const Key* first, std::size_t count, Buckets& own) {
    fill_buckets(first, count, bounds, own, spare);
  });

  std::array<std::size_t, bucket_count + 1> starts{};
  std::ranges::copy(places[parts - 1], starts.begin() + 1);
  const auto is_dealt_again = [&](std::size_t count) {
    return count > longest_whole_sort && count < n;
  };
  scheduler.run(parts, bucket_count, [&](std::size_t, std::size_t bucket) {
    const std::size_t at = starts[bucket];
    const std::size_t count = starts[bucket + 1] - at;
    if (!is_dealt_again(count)) return sort_keys(spare + at, out + at, count);
    std::copy_n(spare + at, count, out + at);
  });
  for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) {
    Key* first = out + starts[bucket];
    const std::size_t count = starts[bucket + 1] - starts[bucket];
    if (is_dealt_again(count)) sort_keys(first, first, count, scratch, scheduler);
  }
}

template void sort_keys(const std::uint32_t*, std::uint32_t*, std::size_t);
template void sort_keys(const std::uint64_t*, std::uint64_t*, std::size_t);
template void sort_keys(const std::uint32_t*, std::uint32_t*, std::size_t, Memory&, Scheduler&);
template void sort_keys(const std::uint64_t*, std::uint64_t*, std::size_t, Memory&, Scheduler&);

}  // namespace perch::cpu
