#include "backends/cpu/run/radix_sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>
#include "core/base/system/stop.h"

namespace perch::cpu {
namespace {

constexpr std::size_t longest_insertion = 16;
constexpr std::size_t cached_sort_bytes = 256 << 10;  // fits a core's own cache, with its spare
constexpr int bucket_bits = 10;
constexpr std::size_t bucket_count = 1 << bucket_bits;
constexpr int widest_digit = 11;
constexpr int most_digits = 3;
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
void sort_bucket(const Buckets& ends, std::size_t bucket, const Key* keys, Key* out, Key* spare) {
  const std::size_t at = bucket == 0 ? 0 : ends[bucket - 1];
  check_for_stop(additions_a_key * static_cast<double>(ends[bucket] - at));
  sort_keys(keys + at, out + at, spare + at, ends[bucket] - at);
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

// Orders the keys by `digits` digits of `width` bits from bit `shift`, the lowest first.
template <int digits, class Key>
[[gnu::noinline]] void sort_digits(const Key* keys, Key* out, Key* spare, std::size_t n, Key low,
                                   int shift, int width) {
  std::uint32_t places[digits][1 << widest_digit];
  const Key mask = (Key{1} << width) - 1;
  for (auto& digit : places) std::fill_n(digit, mask + 1, 0);
  for (std::size_t i = 0; i < n; ++i) {
    Key rest = (keys[i] - low) >> shift;
#pragma GCC unroll 3
    for (int digit = 0; digit < digits; ++digit, rest >>= width) ++places[digit][rest & mask];
  }
  Key* to = keys != spare && (keys == out || digits % 2 == 0) ? spare : out;
  for (auto& digit : places) {
    std::exclusive_scan(digit, digit + mask + 1, digit, 0U);
    for (std::size_t i = 0; i < n; ++i) {
      const Key key = keys[i];
      to[digit[((key - low) >> shift) & mask]++] = key;
    }
    keys = to;
    to = to == out ? spare : out;
    shift += width;
  }
  if (keys != out) std::copy_n(keys, n, out);
}

// A few more high bits than `n` has leave few ties, so the low bits are sorted only within those.
template <class Key>
void sort_in_cache(const Key* keys, Key* out, Key* spare, std::size_t n, Bounds<Key> bounds) {
  const int length_bits = static_cast<int>(std::bit_width(n));
  const int widest = std::min(length_bits + 1, widest_digit);
  const int digits =
      std::min(divide_up(std::min(bounds.bits, length_bits + 5), widest), most_digits);
  const int width = std::min(widest, divide_up(bounds.bits, digits));
  const int shift = std::max(bounds.bits - digits * width, 0);
  constexpr std::array sorts{sort_digits<1, Key>, sort_digits<2, Key>, sort_digits<3, Key>};
  sorts[digits - 1](keys, out, spare, n, bounds.low, shift, width);
  const auto high_bits = [&](std::size_t i) { return (out[i] - bounds.low) >> shift; };
  for (std::size_t i = 1; shift > 0 && i < n; ++i) {
    if (out[i - 1] <= out[i]) continue;
    std::size_t start = i - 1;
    while (start > 0 && high_bits(start - 1) == high_bits(i)) --start;
    while (i + 1 < n && high_bits(i + 1) == high_bits(start)) ++i;
    sort_keys(out + start, out + start, spare + start, i + 1 - start);
  }
}

template <class Key>
[[gnu::noinline]] void sort_by_buckets(const Key* keys, Key* out, Key* spare, std::size_t n,
                                       Bounds<Key> bounds) {
  Buckets places;
  count_buckets(keys, n, bounds, places);
  std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
  Key* to = keys == spare ? out : spare;
  fill_buckets(keys, n, bounds, places, to);
  for (std::size_t bucket = 0; bucket < bucket_count; ++bucket)
    sort_bucket(places, bucket, to, out, spare);
}

}  // namespace

template <class Key>
void sort_keys(const Key* keys, Key* out, Key* spare, std::size_t n) {
  if (n <= longest_insertion) return insert_each(keys, out, n);
  const Bounds bounds(keys, n, 1);
  if (bounds.bits == 0) {
    std::fill_n(out, n, bounds.low);
  } else if (n * sizeof(Key) <= cached_sort_bytes) {
    sort_in_cache(keys, out, spare, n, bounds);
  } else {
    sort_by_buckets(keys, out, spare, n, bounds);
  }
}

// Each thread deals a part of the keys into buckets, which are then sorted apart. The bounds come
// from a sample, so that a few outliers leave no buckets empty.
template <class Key>
void sort_keys(const Key* keys, Key* out, Memory& scratch, std::size_t n, Scheduler& scheduler) {
  const std::size_t parts = scheduler.threads_for(bucket_count, additions_a_key * n);
  auto* places =
      reinterpret_cast<Buckets*>(scratch.reserve(parts * sizeof(Buckets) + n * sizeof(Key)));
  auto* spare = reinterpret_cast<Key*>(places + parts);
  if (n * sizeof(Key) <= cached_sort_bytes) return sort_keys(keys, out, spare, n);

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
  scheduler.run(parts, bucket_count, [&](std::size_t, std::size_t bucket) {
    sort_bucket(places[parts - 1], bucket, spare, out, spare);
  });
}

template void sort_keys(const std::uint32_t*, std::uint32_t*, std::uint32_t*, std::size_t);
template void sort_keys(const std::uint64_t*, std::uint64_t*, std::uint64_t*, std::size_t);
template void sort_keys(const std::uint32_t*, std::uint32_t*, Memory&, std::size_t, Scheduler&);
template void sort_keys(const std::uint64_t*, std::uint64_t*, Memory&, std::size_t, Scheduler&);

}  // namespace perch::cpu
