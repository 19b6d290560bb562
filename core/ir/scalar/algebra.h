#pragma once
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "core/ir/scalar/combiner.h"
#include "core/ir/scalar/evaluate.h"

// The combiners' definitions, compiled for the host. Tuned loops that make a combiner's partial
// use these; other code goes through `HostCombiner`.
namespace perch::algebra {

using i32 = std::int32_t;
using u32 = std::uint32_t;
using i64 = std::int64_t;
using u64 = std::uint64_t;
using f32 = float;
using f64 = double;
using std::fma;
using std::isfinite;
using std::isinf;

template <class T>
struct perch_limits {
  static constexpr bool is_float = std::is_floating_point_v<T>;
  static constexpr bool is_signed = std::is_signed_v<T>;
  static constexpr T highest = std::numeric_limits<T>::max();
  static constexpr T lowest = std::numeric_limits<T>::lowest();
};

// clang-format off
template <class To, class From> To perch_bits_as(From from) { return std::bit_cast<To>(from); }
template <class T> T perch_min(T a, T b) { return extreme(true, true, a, b); }
template <class T> T perch_max(T a, T b) { return extreme(false, true, a, b); }
inline f64 perch_per_count(f64 x, f64 count) { return x / count; }
inline f64 perch_share(f64 x, f64 count) { return x / count; }
// clang-format on

#define PERCH_INLINE inline
#include "core/ir/scalar/algebra.cuh"
#undef PERCH_INLINE

// A `State` is the `Partial` type of one combiner.
template <class State>
[[nodiscard]] State load_state(const void* bytes) {
  static_assert(sizeof(State) <= sizeof(Partial::state));
  State state;
  std::memcpy(static_cast<void*>(&state), bytes, sizeof state);
  return state;
}

template <class State>
void store_state(void* bytes, const State& state) {
  std::memcpy(bytes, &state, sizeof state);
}

template <class State>
concept SumsFloats = std::is_same_v<decltype(State::total), f64>;

// Merges, and keeps what that rounds off a float total, by Knuth's two-sum.
template <class State>
void merge_into(Partial& into, const State& other) {
  const auto before = load_state<State>(&into.state);
  State after = before;
  after.merge(other);
  if constexpr (SumsFloats<State>) {
    const f64 added = after.total - before.total;
    into.rounded_off += (before.total - (after.total - added)) + (other.total - added);
  }
  store_state(&into.state, after);
}

}  // namespace perch::algebra
