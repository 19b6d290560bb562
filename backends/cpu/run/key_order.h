#pragma once
#include <bit>
#include <cstddef>
#include <limits>
#include <type_traits>

#include "core/base/types/types.h"

namespace perch::cpu {

// Maps the bits of values to unsigned keys of the same order, and back. All NaNs have the last key.
template <class Key>
class KeyOrder {
 public:
  explicit KeyOrder(Type type)
      : sign_(is_float(type) || is_signed_integer(type) ? ~(last >> 1U) : 0),
        magnitude_(is_float(type) ? last >> 1U : 0) {}

  [[nodiscard]] Key key_of(Key bits) const {
    return (flip_if_negative(bits) ^ sign_) | ones_if_negative(infinity - (bits & magnitude_));
  }
  [[nodiscard]] Key bits_of(Key key) const { return flip_if_negative(key ^ sign_); }

  void to_keys(const Key* bits, Key* keys, std::size_t n) const {
    const KeyOrder own = *this;  // which the stores cannot change
#pragma omp simd
    for (std::size_t i = 0; i < n; ++i) keys[i] = own.key_of(bits[i]);
  }
  void to_bits(Key* keys, std::size_t n) const {
    const KeyOrder own = *this;
#pragma omp simd
    for (std::size_t i = 0; i < n; ++i) keys[i] = own.bits_of(keys[i]);
  }

 private:
  using Float = std::conditional_t<sizeof(Key) == 4, float, double>;
  static constexpr Key last = ~Key{0};
  static constexpr Key infinity = std::bit_cast<Key>(std::numeric_limits<Float>::infinity());

  static Key ones_if_negative(Key bits) { return Key{0} - (bits >> (8 * sizeof(Key) - 1)); }
  [[nodiscard]] Key flip_if_negative(Key bits) const {
    return bits ^ (ones_if_negative(bits) & magnitude_);
  }

  Key sign_;
  Key magnitude_;
};

}  // namespace perch::cpu
