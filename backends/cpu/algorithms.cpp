#include "backends/cpu/algorithms.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>

namespace perch::cpu {
namespace {

constexpr std::int64_t elements_a_task = 8192;
constexpr std::size_t shortest_radix_sort = 256;
// What fits a core's own cache, with its scratch.
constexpr std::size_t cached_sort_bytes = 256 << 10;

using Digits = std::array<std::size_t, 257>;

template <class Work>
void for_each_row(const Rows& rows, double cost, Team& team, const Work& work) {
  const std::int64_t batch = divide_up(elements_a_task, rows.length);
  const std::int64_t tasks = divide_up(rows.count, batch);
  const std::size_t seats = team.threads_for(tasks, cost * rows.count * rows.length);
  team.run(seats, tasks, [&](std::size_t, std::int64_t task) {
    const std::int64_t end = std::min(rows.count, (task + 1) * batch);
    for (std::int64_t row = task * batch; row < end; ++row) work(row * rows.length);
  });
}

template <class T, class Sum>
void scan_as(const Rows& rows, Team& team) {
  for_each_row(rows, 10, team, [&](std::int64_t start) {
    const T* in = static_cast<const T*>(rows.source) + start;
    T* out = static_cast<T*>(rows.result) + start;
    Sum sum = out[0] = in[0];
    for (std::int64_t i = 1; i < rows.length; ++i) out[i] = static_cast<T>(sum += in[i]);
  });
}

// How many low bits it takes to tell the keys apart.
template <class Key>
int varying_bits(const Key* keys, std::size_t n) {
  Key varying = 0;
  for (std::size_t i = 0; i < n; ++i) varying |= keys[i] ^ keys[0];
  return static_cast<int>(std::bit_width(varying));
}

// Orders the keys by the eight bits from `shift`, and says where each digit's keys start.
template <class Key>
Digits distribute(const Key* from, Key* to, std::size_t n, int shift) {
  Digits starts{};
  for (std::size_t i = 0; i < n; ++i) ++starts[((from[i] >> shift) & 0xFFU) + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Digits next = starts;
  for (std::size_t i = 0; i < n; ++i) to[next[(from[i] >> shift) & 0xFFU]++] = from[i];
  return starts;
}

// A radix sort of `keys` into `out`, which is `keys` or `spare`. Long ranges are split by their
// highest digit, among the team if there is one, until they fit the cache.
template <class Key>
void sort_keys(Key* keys, Key* spare, Key* out, std::size_t n, Team* team) {
  const int bits = n < shortest_radix_sort ? 0 : varying_bits(keys, n);
  if (n < shortest_radix_sort) {
    std::sort(keys, keys + n);
  } else if (n * sizeof(Key) > cached_sort_bytes && bits > 8) {
    const Digits starts = distribute(keys, spare, n, bits - 8);
    const auto sort_digit = [&](std::size_t, std::int64_t digit) {
      const std::size_t at = starts[digit];
      sort_keys(spare + at, keys + at, out + at, starts[digit + 1] - at, nullptr);
    };
    if (team != nullptr) return team->run(team->threads_for(256, 50.0 * n), 256, sort_digit);
    for (int digit = 0; digit < 256; ++digit) sort_digit(0, digit);
    return;
  } else {
    for (int shift = 0; shift < bits; shift += 8) {
      distribute(keys, spare, n, shift);
      std::swap(keys, spare);
    }
  }
  if (keys != out) std::copy_n(keys, n, out);
}

template <class Key>
void sort_as(const Rows& rows, Memory& scratch, Team& team) {
  auto* spare = reinterpret_cast<Key*>(scratch.reserve(rows.count * rows.length * sizeof(Key)));
  for_each_row(rows, 50, team, [&](std::int64_t start) {
    Key* keys = static_cast<Key*>(rows.result) + start;
    std::memmove(keys, static_cast<const Key*>(rows.source) + start, rows.length * sizeof(Key));
    sort_keys(keys, spare + start, keys, rows.length, rows.count == 1 ? &team : nullptr);
  });
}

}  // namespace

void scan_each(const Rows& rows, Team& team) {
  if (rows.length == 0) return;
  if (rows.type == Type::f32) return scan_as<float, double>(rows, team);
  if (rows.type == Type::f64) return scan_as<double, double>(rows, team);
  scan_as<std::uint64_t, std::uint64_t>(rows, team);
}

void sort_each(const Rows& rows, Memory& scratch, Team& team) {
  if (rows.length == 0) return;
  if (size_of(rows.type) == 4) return sort_as<std::uint32_t>(rows, scratch, team);
  sort_as<std::uint64_t>(rows, scratch, team);
}

}  // namespace perch::cpu
