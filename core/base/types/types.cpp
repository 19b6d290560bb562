#include "core/base/types/types.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/types/bfloat.h"
#include "core/base/types/half.h"

namespace perch {
namespace {

// Rounds towards an odd last bit, after which rounding to 16 bits is as good as rounding just once.
float round_to_odd(double value) {
  const auto near = static_cast<float>(value);
  if (near == value || (to_word(near) & 1U) != 0) return near;
  return std::nextafter(near, value > near ? HUGE_VALF : -HUGE_VALF);
}

template <class To, class From>
To converted(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

Type wider(Type a, Type b) { return size_of(b) > size_of(a) ? b : a; }

std::optional<Type> integer_of(TypeKind kind, std::size_t bytes) {
  for (const TypeInfo& row : type_table) {
    if (row.kind == kind && size_of(row.type) == bytes) return row.type;
  }
  return std::nullopt;
}

}  // namespace

Type float_for(Type type) {
  if (is_float(type)) return info_of(type).computed_as;
  return size_of(type) <= 2 ? Type::f32 : Type::f64;
}

Type unsigned_of_size(std::size_t bytes) { return *integer_of(TypeKind::unsigned_integer, bytes); }

Type promote(Type a, Type b) {
  if (is_float(a) || is_float(b)) return wider(float_for(a), float_for(b));
  if (a == Type::boolean) return b;
  if (b == Type::boolean || is_signed_integer(a) == is_signed_integer(b)) return wider(a, b);
  const Type with_sign = is_signed_integer(a) ? a : b;
  const Type without = is_signed_integer(a) ? b : a;
  if (size_of(with_sign) > size_of(without)) return with_sign;
  return integer_of(TypeKind::signed_integer, 2 * size_of(without)).value_or(Type::f64);
}

std::int64_t lowest_of(Type type) { return is_signed_integer(type) ? -highest_of(type) - 1 : 0; }

std::int64_t highest_of(Type type) {
  if (type == Type::boolean) return 1;
  if (size_of(type) == 8) return std::numeric_limits<std::int64_t>::max();
  return (std::int64_t{1} << (8 * size_of(type) - (is_signed_integer(type) ? 1 : 0))) - 1;
}

Word load_word(const void* elements, Type type, std::int64_t index) {
  return visit_type(type, [&]<class T>(T) {
    std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> element;
    std::memcpy(&element, static_cast<const char*>(elements) + index * std::int64_t{sizeof(T)},
                sizeof(T));
    return to_word(static_cast<T>(element));
  });
}

void store_word(void* elements, Type type, std::int64_t index, Word word) {
  visit_type(type, [&]<class T>(T) {
    std::memcpy(static_cast<char*>(elements) + index * std::int64_t{sizeof(T)}, &word, sizeof(T));
  });
}

Word convert(Word word, Type from, Type to) {
  if (from == to) return word;
  if (from == Type::f16) return convert(to_word(from_half(word)), Type::f32, to);
  if (from == Type::bf16) return convert(to_word(from_bfloat(word)), Type::f32, to);
  if (is_only_stored(to)) {
    const float odd = round_to_odd(from_word<double>(convert(word, from, Type::f64)));
    return to == Type::f16 ? to_half(odd) : to_bfloat(odd);
  }
  return visit_type(from, [&]<class From>(From) {
    return visit_type(to,
                      [&]<class To>(To) { return to_word(converted<To>(from_word<From>(word))); });
  });
}

}  // namespace perch
