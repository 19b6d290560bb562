#pragma once
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "perch/export.hpp"

namespace perch {

/// Element types. `f16` and `bf16` are for storage: arithmetic on them is done in `f32`.
enum class Type : std::uint8_t {
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f16,
  f32,
  f64,
  bf16
};

[[nodiscard]] constexpr std::size_t size_of(Type type) noexcept {
  switch (type) {
    case Type::boolean:
    case Type::i8:
    case Type::u8: return 1;
    case Type::i16:
    case Type::u16:
    case Type::f16:
    case Type::bf16: return 2;
    case Type::i32:
    case Type::u32:
    case Type::f32: return 4;
    case Type::i64:
    case Type::u64:
    case Type::f64: break;
  }
  return 8;
}

/// The name that pipelines use: "bool", "u8", "f32".
[[nodiscard]] PERCH_API std::string_view name_of(Type type) noexcept;

template <class T>
[[nodiscard]] constexpr Type type_of() noexcept {
  using Plain = std::remove_cv_t<T>;
  static_assert(std::is_arithmetic_v<Plain> && sizeof(Plain) <= 8, "not an element type of Perch");
  if constexpr (std::is_same_v<Plain, bool>) {
    return Type::boolean;
  } else if constexpr (std::is_floating_point_v<Plain>) {
    return sizeof(Plain) == 4 ? Type::f32 : Type::f64;
  } else if constexpr (std::is_signed_v<Plain>) {
    constexpr Type by_size[] = {Type::i8, Type::i16, Type::i32, Type::i32, Type::i64};
    return by_size[sizeof(Plain) / 2];
  } else {
    constexpr Type by_size[] = {Type::u8, Type::u16, Type::u32, Type::u32, Type::u64};
    return by_size[sizeof(Plain) / 2];
  }
}

}  // namespace perch
