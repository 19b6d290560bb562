#pragma once
#include <cmath>
#include <cstring>

#include "backends/cpu/simd/map.h"
#include "core/ir/scalar/evaluate.h"

namespace perch::cpu::PERCH_ISA {

#if defined(__AVX512F__)
inline constexpr std::size_t vector_bytes = 64;
inline constexpr const char *sleef_prefix = "finz", *sleef_suffix = "avx512f";
#elif defined(__AVX2__)
inline constexpr std::size_t vector_bytes = 32;
inline constexpr const char *sleef_prefix = "finz", *sleef_suffix = "avx2";
#elif defined(__SSE4_1__)
inline constexpr std::size_t vector_bytes = 16;
inline constexpr const char *sleef_prefix = "cinz", *sleef_suffix = "sse4";
#elif defined(__SSE2__)
inline constexpr std::size_t vector_bytes = 16;
inline constexpr const char *sleef_prefix = "cinz", *sleef_suffix = "sse2";
#else
inline constexpr std::size_t vector_bytes = 16;
inline constexpr const char *sleef_prefix = "finz", *sleef_suffix = "advsimd";
#endif

template <class T, bool binary>
void apply_sleef(void* result, const Value& a, const Value& b, const Value&, std::size_t n,
                 const Operation& operation) {
  using Vector [[gnu::vector_size(vector_bytes)]] = T;
  constexpr std::size_t lanes = vector_bytes / sizeof(T);
  const auto load = [](const Value& value, std::size_t i) {
    Vector vector;
    std::memcpy(&vector, static_cast<const T*>(value.data) + (value.step != 0 ? i : 0),
                vector_bytes);
    return vector;
  };
  for (std::size_t i = 0; i < n; i += lanes) {
    const Vector x = load(a, i);
    const Vector second = binary ? load(b, i) : x;
    Vector y;
    if constexpr (binary) {
      y = reinterpret_cast<Vector (*)(Vector, Vector)>(operation.function)(x, second);
    } else {
      y = reinterpret_cast<Vector (*)(Vector)>(operation.function)(x);
    }
    T* out = static_cast<T*>(result) + i;
    std::memcpy(out, &y, vector_bytes);
    if (!binary && operation.limit == 0) continue;
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      // SLEEF's pow overflows just short of the largest float.
      const bool is_suspect =
          binary ? std::isinf(y[lane]) : y[lane] == 0 || std::fabs(x[lane]) > operation.limit;
      if (!is_suspect) continue;
      out[lane] = from_word<T>(evaluate(operation.prim, operation.type, operation.type,
                                        to_word<T>(x[lane]), to_word<T>(second[lane])));
    }
  }
}

inline Loop call_sleef(Type type, bool binary) {
  if (type == Type::f32) return binary ? apply_sleef<float, true> : apply_sleef<float, false>;
  return binary ? apply_sleef<double, true> : apply_sleef<double, false>;
}

}  // namespace perch::cpu::PERCH_ISA
