#pragma once
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

// Signed integers that order as values do, so that one comparison serves every type.
namespace perch::cpu {

template <class T>
using KeyOf = std::conditional_t<
    sizeof(T) == 1, std::int8_t,
    std::conditional_t<sizeof(T) == 2, std::int16_t,
                       std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>>>;

// Its own inverse.
template <class T>
[[gnu::always_inline]] constexpr KeyOf<T> reorder_bits(KeyOf<T> bits) {
  using Limits = std::numeric_limits<KeyOf<T>>;
  if constexpr (std::is_floating_point_v<T>) {
    return bits ^ ((bits >> Limits::digits) & Limits::max());
  } else {
    return std::is_signed_v<T> ? bits : bits ^ Limits::min();
  }
}

template <class T>
[[gnu::always_inline]] constexpr KeyOf<T> key_of(T value) {
  return reorder_bits<T>(std::bit_cast<KeyOf<T>>(value));
}

template <class T>
[[gnu::always_inline]] constexpr T value_of_key(std::int64_t key) {
  return std::bit_cast<T>(reorder_bits<T>(static_cast<KeyOf<T>>(key)));
}

// The least rank wins a search for the least or the greatest value, and a NaN beats all.
inline constexpr std::int64_t nan_rank = std::numeric_limits<std::int64_t>::min();

template <class T>
[[gnu::always_inline]] constexpr std::int64_t rank_of(T value, bool greatest) {
  const std::int64_t rank = std::int64_t{key_of(value)} ^ -std::int64_t{greatest};
  if constexpr (std::is_floating_point_v<T>) return value != value ? nan_rank : rank;
  return rank;
}

template <class T>
[[gnu::always_inline]] constexpr T value_of_rank(std::int64_t rank, bool greatest) {
  if (std::is_floating_point_v<T> && rank == nan_rank) return std::numeric_limits<T>::quiet_NaN();
  return value_of_key<T>(greatest ? ~rank : rank);
}

}  // namespace perch::cpu
