#pragma once
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "core/base/types/type_table.h"

namespace perch {

constexpr bool is_float(Type type) { return info_of(type).kind == TypeKind::floating; }
constexpr bool is_signed_integer(Type type) {
  return info_of(type).kind == TypeKind::signed_integer;
}
constexpr bool is_integer(Type type) { return type != Type::boolean && !is_float(type); }
constexpr bool is_only_stored(Type type) { return info_of(type).computed_as != type; }

// Accepts Perch's names and NumPy's ("f32", "float32"), in any letter case.
[[nodiscard]] std::optional<Type> parse_type(std::string_view name);

// NumPy's promotion of two typed values, with f16 and bf16 counted as f32.
[[nodiscard]] Type promote(Type a, Type b);

// The float that `type` becomes where it must: f32 up to 16 bits, f64 for wider integers.
[[nodiscard]] Type float_for(Type type);

[[nodiscard]] Type unsigned_of_size(std::size_t bytes);

// Bounds of an integer type. Those of u64 stop at the largest i64.
[[nodiscard]] std::int64_t lowest_of(Type type);
[[nodiscard]] std::int64_t highest_of(Type type);

// The bytes of one element of any type, as they lie in memory, padded with zeros.
using Word = std::uint64_t;

template <class T>
[[nodiscard]] Word to_word(T value) {
  Word word = 0;
  std::memcpy(&word, &value, sizeof value);
  return word;
}

template <class T>
[[nodiscard]] T from_word(Word word) {
  T value;
  std::memcpy(&value, &word, sizeof value);
  return value;
}

[[nodiscard]] Word load_word(const void* elements, Type type, std::int64_t index);
void store_word(void* elements, Type type, std::int64_t index, Word word);

// Perch's cast: integers wrap; floats truncate and saturate, with NaN giving 0; anything but zero
// is true.
[[nodiscard]] Word convert(Word word, Type from, Type to);

// Calls `visit(T{})` with the C++ type that computes `type`; 16-bit floats are visited as u16 bits.
template <class Visitor>
decltype(auto) visit_type(Type type, Visitor&& visit) {
  switch (type) {
    case Type::boolean: return visit(bool{});
    case Type::i8: return visit(std::int8_t{});
    case Type::u8: return visit(std::uint8_t{});
    case Type::i16: return visit(std::int16_t{});
    case Type::f16:
    case Type::bf16:
    case Type::u16: return visit(std::uint16_t{});
    case Type::i32: return visit(std::int32_t{});
    case Type::u32: return visit(std::uint32_t{});
    case Type::i64: return visit(std::int64_t{});
    case Type::u64: return visit(std::uint64_t{});
    case Type::f32: return visit(float{});
    case Type::f64: break;
  }
  return visit(double{});
}

}  // namespace perch
