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
  // A group of bytes may be one vector, which takes less time than moving four pointers on.
  if constexpr (sizeof(Out) + sizeof(A) + sizeof(B) + sizeof(C) == 4 &&
                std::is_invocable_v<Function, A, B, C>) {
    if ((a_step & b_step & c_step) != 0) {
#pragma GCC unroll 2
      for (std::size_t first_element = 0; first_element < n; first_element += group_length) {
#pragma omp simd
        for (std::size_t k = 0; k < group_length; ++k) {
          const std::size_t i = first_element + k;
          out[i] = static_cast<Out>(function(a[i], b[i], c[i]));
        }
      }
      return;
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
