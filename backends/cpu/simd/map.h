#pragma once
#include <cstdint>
#include <type_traits>

#include "backends/cpu/simd/loop_set.h"

// Turns a function of single elements into a Loop, for the compiler to vectorise.
namespace perch::cpu::PERCH_ISA {

using u8 = std::uint8_t;

template <class Out, class A, class B, class C, class Function>
void for_each_element(Function function, void* result, const Value& first, const Value& second,
                      const Value& third, std::size_t n) {
  auto* out = static_cast<Out*>(result);
  const auto* a = static_cast<const A*>(first.data);
  const auto* b = static_cast<const B*>(second.data);
  const auto* c = static_cast<const C*>(third.data);
  const std::size_t a_step = first.step;
  const std::size_t b_step = second.step;
  const std::size_t c_step = third.step;
  // A group of narrow elements is a vector or less, which takes less time than moving four
  // pointers on. So whole blocks of those go four groups at a time.
  constexpr bool takes_three = std::is_invocable_v<Function, A, B, C>;
  if constexpr (sizeof(Out) <= 2 && sizeof(A) == sizeof(Out) && sizeof(B) == sizeof(Out) &&
                sizeof(C) == sizeof(Out) && (takes_three || std::is_invocable_v<Function, A, B>)) {
    constexpr std::size_t span = 4 * group_length / sizeof(Out);
    if ((a_step & b_step & (takes_three ? c_step : b_step)) != 0) {
      const std::size_t most = n / span * span;
      for (std::size_t first_element = 0; first_element < most; first_element += span) {
#pragma omp simd
        for (std::size_t k = 0; k < span; ++k) {
          const std::size_t i = first_element + k;
          if constexpr (takes_three) {
            out[i] = static_cast<Out>(function(a[i], b[i], c[i]));
          } else {
            out[i] = static_cast<Out>(function(a[i], b[i]));
          }
        }
      }
      out += most;
      a += most;
      b += most;
      if constexpr (takes_three) c += most;
      n -= most;
    }
  }
  for (const Out* end = out + n; out != end; out += group_length) {
#pragma omp simd
    for (std::size_t i = 0; i < group_length; ++i) {
      if constexpr (std::is_invocable_v<Function, A>) {
        out[i] = static_cast<Out>(function(a[i]));
      } else if constexpr (std::is_invocable_v<Function, A, B>) {
        out[i] = static_cast<Out>(function(a[i], b[i]));
      } else {
        out[i] = static_cast<Out>(function(a[i], b[i], c[i]));
      }
    }
    a += a_step;
    b += b_step;
    c += c_step;
  }
}

template <auto function, class Out, class A, class B = A, class C = B>
[[gnu::flatten]] void map(void* result, const Value& first, const Value& second, const Value& third,
                          std::size_t n, const Operation&) {
  const auto call = [](auto... values) -> decltype(function(values...)) {
    return function(values...);
  };
  for_each_element<Out, A, B, C>(call, result, first, second, third, n);
}

// As `visit_type`, with bool as u8.
template <class Visitor>
decltype(auto) visit_number(Type type, Visitor&& visit) {
  return visit_type(type, [&]<class T>(T) {
    return visit(std::conditional_t<std::is_same_v<T, bool>, u8, T>{});
  });
}

}  // namespace perch::cpu::PERCH_ISA
