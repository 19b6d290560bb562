#include <cstdint>
#include <type_traits>

namespace perch_aot {
namespace v2 {

// Maps the bits of values to unsigned keys of the same order, and back. All NaNs have the last key.
// The type of the values is data, so that one kernel serves all types of a width.
template <class Key>
struct KeyOrder {
  static constexpr Key last = ~Key{0};
  static constexpr Key infinity = sizeof(Key) == 4 ? 0x7f800000ULL : 0x7ff0000000000000ULL;

  KeyOrder(bool has_sign, bool is_float)
      : sign(has_sign ? ~(last >> 1) : 0), magnitude(is_float ? last >> 1 : 0) {}

  __device__ Key key_of(Key bits) const {
    return (bits & magnitude) > infinity ? last : flip_if_negative(bits) ^ sign;
  }
  __device__ Key bits_of(Key key) const { return flip_if_negative(key ^ sign); }
  __device__ Key flip_if_negative(Key bits) const {
    const auto all_signs = static_cast<std::make_signed_t<Key>>(bits) >> (8 * sizeof(Key) - 1);
    return bits ^ (static_cast<Key>(all_signs) & magnitude);
  }

  Key sign;
  Key magnitude;
};

template <class T>
auto order_of() {
  using Key = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  return KeyOrder<Key>(std::is_signed_v<T>, std::is_floating_point_v<T>);
}

}  // namespace v2
}  // namespace perch_aot
