#pragma once
#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "backends/cpu/simd/arithmetic.h"
#include "backends/cpu/simd/casts.h"
#include "backends/cpu/simd/pixels.h"
#include "core/base/types/types.h"

// Common runs of primitives, each as one loop with the same bits. A pass over a block costs about
// as much for several cheap primitives as for one.
namespace perch::cpu::PERCH_ISA {

template <class Function, std::size_t operands, class Call = decltype(&Function::operator())>
struct IdiomLoop;

template <class Function, std::size_t operands, class Out, class... Parameters>
struct IdiomLoop<Function, operands, Out (Function::*)(Parameters...) const> {
  template <std::size_t k, std::size_t count = sizeof...(Parameters)>
  using Parameter = std::tuple_element_t<std::min(k, count - 1), std::tuple<Parameters...>>;
  template <std::size_t k>
  using Operand = Parameter<k, operands>;

  [[gnu::flatten]] static void loop(void* result, const Value& first, const Value& second,
                                    const Value& third, std::size_t n, const Operation& operation) {
    const auto k = from_word<Parameter<operands>>(operation.constants[0]);
    const auto l = from_word<Parameter<operands + 1>>(operation.constants[1]);
    const auto function = [=
    ](auto... values) -> std::enable_if_t<sizeof...(values) == operands, Out> {
      if constexpr (sizeof...(Parameters) == operands + 2)
        return Function{}(values..., k, l);
      else if constexpr (sizeof...(Parameters) == operands + 1)
        return Function{}(values..., k);
      else
        return Function{}(values...);
    };
    for_each_element<Out, Operand<0>, Operand<1>, Operand<2>>(function, result, first, second,
                                                              third, n);
  }

  static constexpr Idiom describe(std::string_view form) {
    return {form,
            type_of<Out>(),
            {type_of<Operand<0>>(), type_of<Operand<1>>(), type_of<Operand<2>>()},
            loop};
  }
};

// The function takes that many of the form's a, b and c, and then its K and L.
template <std::size_t operands, class Function>
constexpr Idiom idiom(std::string_view form, Function) {
  return IdiomLoop<Function, operands>::describe(form);
}

// Simpler than `greater` and `lesser`, since the bound is neither NaN nor -0.
// clang-format off
template <class T> T raised(T a, T low) { return a <= low ? low : a; }
template <class T> T lowered(T a, T high) { return high < a ? high : a; }
template <class T> T clamped(T a, T low, T high) { return lowered(raised(a, low), high); }

using i32 = std::int32_t;
using u32 = std::uint32_t;

template <class T> i32 whole_part(T small) {
  return static_cast<i32>(blend<T>(small == small, small, 0));
}

// The first that matches is taken.
template <class T>
constexpr auto float_idioms() {
  return std::array{
      // Where a position lies in a table, and what lies between two entries.
      idiom<3>("min max mul mul a b c K L",
               [](T a, T b, T c, T k, T l) { return clamped(a * b * c, k, l); }),
      idiom<3>("min max mul sub a b c K L",
               [](T a, T b, T c, T k, T l) { return clamped((a - b) * c, k, l); }),
      idiom<2>("min max mul a b K L", [](T a, T b, T k, T l) { return clamped(a * b, k, l); }),
      idiom<1>("i32 ceil small a", [](T a) { return whole_part(std::ceil(a)); }),
      idiom<1>("i32 small a", [](T a) { return whole_part(a); }),
      idiom<2>(sizeof(T) == 4 ? "sub a f32 b" : "sub a f64 b",
               [](T a, i32 b) { return a - static_cast<T>(b); }),
      idiom<3>("fma a sub b c c", [](T a, T b, T c) { return std::fma(a, b - c, c); }),
      idiom<3>("fma add a a select lt abs c inf fma b K neg mul c K 0 c", [](T a, T b, T c, T k) {
        const bool is_finite = std::fabs(c) < std::numeric_limits<T>::infinity();
        return std::fma(a + a, blend<T>(is_finite, std::fma(b, k, -(c * k)), 0), c);
      }),
      // A histogram's bin.
      idiom<2>("i32 fmin mul a b K",
               [](T a, T b, T k) { return saturated<i32>(blend(a * b < k, a * b, k)); }),
      idiom<2>("select bit_and le K a le a L b -1",
               [](T a, i32 b, T k, T l) { return blend((k <= a) & (a <= l), b, -1); }),
      idiom<3>("select le a b c add c -1",
               [](T a, T b, i32 c) -> i32 { return static_cast<u32>(c) - (a <= b ? 0 : 1); }),
      idiom<1>("min max i32 a K L",
               [](T a, i32 k, i32 l) { return clamped(saturated<i32>(a), k, l); }),
      // Bounds and pieces.
      idiom<1>("min max a K L", [](T a, T k, T l) { return clamped(a, k, l); }),
      idiom<1>("max a K", [](T a, T k) { return raised(a, k); }),
      idiom<1>("min a K", [](T a, T k) { return lowered(a, k); }),
      idiom<1>("fmin a K", [](T a, T k) { return a <= k ? a : k; }),
      idiom<3>("select lt a K b c", [](T a, T b, T c, T k) { return a < k ? b : c; }),
      idiom<3>("select le a K b c", [](T a, T b, T c, T k) { return a <= k ? b : c; }),
      idiom<3>("select lt K a b c", [](T a, T b, T c, T k) { return k < a ? b : c; }),
      idiom<3>("select le K a b c", [](T a, T b, T c, T k) { return k <= a ? b : c; }),
      // Pairs, each rounded twice.
      idiom<3>("add mul a b c", [](T a, T b, T c) { return a * b + c; }),
      idiom<3>("sub mul a b c", [](T a, T b, T c) { return a * b - c; }),
      idiom<3>("sub c mul a b", [](T a, T b, T c) { return c - a * b; }),
      idiom<3>("mul add a b c", [](T a, T b, T c) { return (a + b) * c; }),
      idiom<3>("mul sub a b c", [](T a, T b, T c) { return (a - b) * c; }),
      idiom<3>("mul mul a b c", [](T a, T b, T c) { return a * b * c; }),
      idiom<3>("add add a b c", [](T a, T b, T c) { return a + b + c; }),
      idiom<3>("sub a sub b c", [](T a, T b, T c) { return a - (b - c); }),
      // One load in place of two.
      idiom<1>("mul a a", [](T a) { return a * a; }),
  };
}

template <class To, Prim prim = Prim::rint>
constexpr Idiom rounding(std::string_view form) {
  return {form, type_of<To>(), {Type::f32, Type::f32, Type::f32}, round_to<To, prim>};
}

// From floats to pixels, and from a word of several pixels to floats.
constexpr auto pixel_idioms() {
  return std::array{
      rounding<u8, Prim::fma>("u8 rint fma a b c"),
      rounding<u8, Prim::mul>("u8 rint mul a b"),
      rounding<u8, Prim::div>("u8 rint div a b"),
      rounding<u8>("u8 rint a"),
      rounding<std::uint16_t, Prim::div>("u16 rint div a b"),
      rounding<std::uint16_t>("u16 rint a"),
      idiom<1>("f32 u8 shr a K", [](u32 a, u32 k) -> float { return static_cast<i32>(k < 32 ? a >> (k % 32) & 0xFFU : 0); }),
      idiom<1>("f32 u16 shr a K", [](u32 a, u32 k) -> float { return static_cast<i32>(k < 32 ? a >> (k % 32) & 0xFFFFU : 0); }),
  };
}

// As `fmin(fmax(a, low), high)`, since the bounds are neither NaN nor -0.
inline float confined(float a, float low, float high) { return lowered(a > low ? a : low, high); }

// Where a coordinate lies among pixels.
constexpr auto coordinate_idioms() {
  return std::array{
      idiom<3>("fmin fmax fma a b c K L", [](float a, float b, float c, float k, float l) { return confined(std::fma(a, b, c), k, l); }),
      idiom<1>("fmin fmax a K L", [](float a, float k, float l) { return confined(a, k, l); }),
      idiom<1>("sub a again floor a", [](float a) { return a - std::floor(a); }),
      idiom<1>("i32 again floor small a", [](float a) { return whole_part(std::floor(a)); }),
      idiom<1>("i32 rint small a", [](float a) { return whole_part(std::rint(a)); }),
  };
}

// Sorting networks and running extremes. The first four are the end of sorting three values.
template <class T>
constexpr auto order_idioms() {
  return std::array{
      idiom<3>("max again min a b again min again max a b c",
               [](T a, T b, T c) { return greater(lesser(a, b), lesser(greater(a, b), c)); }),
      idiom<3>("min again max a b again max again min a b c",
               [](T a, T b, T c) { return lesser(greater(a, b), greater(lesser(a, b), c)); }),
      idiom<3>("min again min a b again min again max a b c",
               [](T a, T b, T c) { return lesser(lesser(a, b), lesser(greater(a, b), c)); }),
      idiom<3>("max again max a b again max again min a b c",
               [](T a, T b, T c) { return greater(greater(a, b), greater(lesser(a, b), c)); }),
      idiom<3>("min again min a b c", [](T a, T b, T c) { return lesser(lesser(a, b), c); }),
      idiom<3>("max again max a b c", [](T a, T b, T c) { return greater(greater(a, b), c); }),
      idiom<3>("min max a b c", [](T a, T b, T c) { return lesser(greater(a, b), c); }),
      idiom<3>("max min a b c", [](T a, T b, T c) { return greater(lesser(a, b), c); }),
  };
}

// Addresses, and half a round of a random generator.
constexpr auto integer_idioms() {
  return std::array{
      idiom<1>("min max a K L", [](i32 a, i32 k, i32 l) { return clamped(a, k, l); }),
      idiom<2>("mul add a b K", [](i32 a, i32 b, i32 k) -> i32 { return plus<u32>(a, b) * k; }),
      idiom<2>("add mul a K b", [](i32 a, i32 b, i32 k) -> i32 { return times<u32>(a, k) + b; }),
      idiom<3>("bit_xor bit_xor u32 shr mul u64 a K L b c",
               [](u32 a, u32 b, u32 c, std::uint64_t k, std::uint64_t l) -> u32 {
                 return (static_cast<u32>(a * k >> l % 64) & (l < 64 ? ~0U : 0U)) ^ b ^ c;
               }),
  };
}
// clang-format on

template <std::size_t... sizes>
constexpr auto joined(const std::array<Idiom, sizes>&... lists) {
  std::array<Idiom, (sizes + ...)> all{};
  auto next = all.begin();
  ((next = std::copy(lists.begin(), lists.end(), next)), ...);
  return all;
}

inline constexpr auto idioms = joined(coordinate_idioms(), pixel_idioms(), float_idioms<float>(),
                                      float_idioms<double>(), integer_idioms(), order_idioms<u8>(),
                                      order_idioms<std::uint16_t>(), order_idioms<float>());

}  // namespace perch::cpu::PERCH_ISA
