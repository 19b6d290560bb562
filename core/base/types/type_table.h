#pragma once
#include <array>
#include <cstdint>
#include <string_view>

#include "perch/type.hpp"

namespace perch {

enum class TypeKind : std::uint8_t { boolean, signed_integer, unsigned_integer, floating };

// All that the engine knows of an element type, but for its size, which is public.
struct TypeInfo {
  Type type;
  std::string_view name;
  TypeKind kind;
  Type computed_as;  // another type for one that is only stored
  std::string_view numpy_name;
  std::string_view npy_code;  // empty if NumPy has no such type
  std::string_view cuda_name;
  std::array<std::string_view, 2> aliases;
};

// clang-format off
inline constexpr TypeInfo type_table[] = {
  {Type::boolean, "bool", TypeKind::boolean,          Type::boolean, "bool",    "b1", "bool",     {"bool_"}},
  {Type::i8,      "i8",   TypeKind::signed_integer,   Type::i8,      "int8",    "i1", "int8_t",   {"int8_t"}},
  {Type::u8,      "u8",   TypeKind::unsigned_integer, Type::u8,      "uint8",   "u1", "uint8_t",  {"uint8_t", "ubyte"}},
  {Type::i16,     "i16",  TypeKind::signed_integer,   Type::i16,     "int16",   "i2", "int16_t",  {"int16_t", "short"}},
  {Type::u16,     "u16",  TypeKind::unsigned_integer, Type::u16,     "uint16",  "u2", "uint16_t", {"uint16_t", "ushort"}},
  {Type::i32,     "i32",  TypeKind::signed_integer,   Type::i32,     "int32",   "i4", "int32_t",  {"int32_t", "intc"}},
  {Type::u32,     "u32",  TypeKind::unsigned_integer, Type::u32,     "uint32",  "u4", "uint32_t", {"uint32_t", "uintc"}},
  {Type::i64,     "i64",  TypeKind::signed_integer,   Type::i64,     "int64",   "i8", "int64_t",  {"int64_t", "longlong"}},
  {Type::u64,     "u64",  TypeKind::unsigned_integer, Type::u64,     "uint64",  "u8", "uint64_t", {"uint64_t", "ulonglong"}},
  {Type::f16,     "f16",  TypeKind::floating,         Type::f32,     "float16", "f2", "__half",   {"half"}},
  {Type::f32,     "f32",  TypeKind::floating,         Type::f32,     "float32", "f4", "float",    {"single"}},
  {Type::f64,     "f64",  TypeKind::floating,         Type::f64,     "float64", "f8", "double",   {"double"}},
  {Type::bf16,    "bf16", TypeKind::floating,         Type::f32,     "bfloat16", "",  "__nv_bfloat16", {"bfloat"}},
};
// clang-format on

// False for a number that a caller has cast to `Type`, and that names none.
constexpr bool is_valid(Type type) {
  return static_cast<std::size_t>(type) < std::size(type_table);
}

constexpr const TypeInfo& info_of(Type type) { return type_table[static_cast<std::size_t>(type)]; }

static_assert(
    [] {
      for (const TypeInfo& row : type_table) {
        if (&info_of(row.type) != &row) return false;
      }
      return true;
    }(),
    "the rows must follow the order of Type");

}  // namespace perch
