#pragma once
#include <sleef.h>

#include <cmath>
#include <cstring>

#include "backends/cpu/simd/map.h"
#include "core/ir/scalar/evaluate.h"

namespace perch::cpu::PERCH_ISA {

// The names of the variants whose lanes do not affect each other, for f32 and for f64.
// clang-format off
#if defined(__AVX512F__)
inline constexpr std::size_t vector_bytes = 64;
#define PERCH_SLEEF(name, ulp) Sleef_finz_##name##f16_##ulp##avx512f, Sleef_finz_##name##d8_##ulp##avx512f
#elif defined(__AVX2__)
inline constexpr std::size_t vector_bytes = 32;
#define PERCH_SLEEF(name, ulp) Sleef_finz_##name##f8_##ulp##avx2, Sleef_finz_##name##d4_##ulp##avx2
#elif defined(__SSE4_1__)
inline constexpr std::size_t vector_bytes = 16;
#define PERCH_SLEEF(name, ulp) Sleef_cinz_##name##f4_##ulp##sse4, Sleef_cinz_##name##d2_##ulp##sse4
#elif defined(__SSE2__)
inline constexpr std::size_t vector_bytes = 16;
#define PERCH_SLEEF(name, ulp) Sleef_cinz_##name##f4_##ulp##sse2, Sleef_cinz_##name##d2_##ulp##sse2
#else
inline constexpr std::size_t vector_bytes = 16;
#define PERCH_SLEEF(name, ulp) Sleef_finz_##name##f4_##ulp##advsimd, Sleef_finz_##name##d2_##ulp##advsimd
#endif
// clang-format on

inline void* find_in_sleef(Prim prim, Type type) {
  const auto of_type = [type](auto* for_f32, auto* for_f64) {
    return type == Type::f32 ? reinterpret_cast<void*>(for_f32) : reinterpret_cast<void*>(for_f64);
  };
  switch (prim) {
    case Prim::pow: return of_type(PERCH_SLEEF(pow, u10));
    case Prim::exp: return of_type(PERCH_SLEEF(exp, u10));
    case Prim::exp2: return of_type(PERCH_SLEEF(exp2, u10));
    case Prim::expm1: return of_type(PERCH_SLEEF(expm1, u10));
    case Prim::log: return of_type(PERCH_SLEEF(log, u10));
    case Prim::log2: return of_type(PERCH_SLEEF(log2, u10));
    case Prim::log10: return of_type(PERCH_SLEEF(log10, u10));
    case Prim::log1p: return of_type(PERCH_SLEEF(log1p, u10));
    case Prim::sin: return of_type(PERCH_SLEEF(sin, u10));
    case Prim::cos: return of_type(PERCH_SLEEF(cos, u10));
    case Prim::tan: return of_type(PERCH_SLEEF(tan, u10));
    case Prim::asin: return of_type(PERCH_SLEEF(asin, u10));
    case Prim::acos: return of_type(PERCH_SLEEF(acos, u10));
    case Prim::atan: return of_type(PERCH_SLEEF(atan, u10));
    case Prim::atan2: return of_type(PERCH_SLEEF(atan2, u10));
    case Prim::sinh: return of_type(PERCH_SLEEF(sinh, u10));
    case Prim::cosh: return of_type(PERCH_SLEEF(cosh, u10));
    case Prim::tanh: return of_type(PERCH_SLEEF(tanh, u10));
    case Prim::asinh: return of_type(PERCH_SLEEF(asinh, u10));
    case Prim::acosh: return of_type(PERCH_SLEEF(acosh, u10));
    case Prim::atanh: return of_type(PERCH_SLEEF(atanh, u10));
    case Prim::erf: return of_type(PERCH_SLEEF(erf, u10));
    case Prim::erfc: return of_type(PERCH_SLEEF(erfc, u15));
    case Prim::cbrt: return of_type(PERCH_SLEEF(cbrt, u10));
    case Prim::hypot: return of_type(PERCH_SLEEF(hypot, u05));
    default: return nullptr;
  }
}

#undef PERCH_SLEEF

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
