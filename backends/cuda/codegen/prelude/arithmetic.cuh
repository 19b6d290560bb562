// Perch's arithmetic, where C++ leaves it open or differs. A generated file takes only the
// paragraphs that it needs, each known by the first name in it that starts with "perch_". One
// that has no such name is always taken.
#pragma once

#ifdef __CUDACC_RTC__
#define PERCH_INLINE __device__ __forceinline__
#else
#define PERCH_INLINE __host__ __device__ __forceinline__
#endif
using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned int;
using i64 = long long;
using u64 = unsigned long long;
using f16 = unsigned short;
using bf16 = unsigned short;
using f32 = float;
using f64 = double;

template <class To, class From>
PERCH_INLINE To perch_bits_as(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class T>
struct perch_limits {
  static constexpr bool is_float = T(0.5) != T(0);
  static constexpr bool is_signed = T(-1) < T(1);
  static constexpr u64 highest = ~0ULL >> (64 - 8 * sizeof(T) + (is_signed ? 1 : 0));
  static constexpr i64 lowest = is_signed ? -i64(highest) - 1 : 0;
};

template <class T>
PERCH_INLINE T perch_add(T a, T b) {
  return T(u64(a) + u64(b));
}

template <class T>
PERCH_INLINE T perch_sub(T a, T b) {
  return T(u64(a) - u64(b));
}

template <class T>
PERCH_INLINE T perch_mul(T a, T b) {
  return T(u64(a) * u64(b));
}

template <class T>
PERCH_INLINE T perch_neg(T a) {
  return T(0 - u64(a));
}

template <class T>
PERCH_INLINE T perch_abs(T a) {
  return a > 0 || !perch_limits<T>::is_signed ? a : perch_neg(a);
}

template <class T>
PERCH_INLINE T perch_mod(T a, T b) {
  if constexpr (perch_limits<T>::is_float) {
    const T rest = fmod(a, b);
    if (rest == 0) return copysign(T(0), b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
  } else if constexpr (perch_limits<T>::is_signed) {
    if (b == 0 || b == -1) return 0;
    const T rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? T(rest + b) : rest;
  } else {
    return b == 0 ? T(0) : T(a % b);
  }
}

template <class T>
PERCH_INLINE T perch_floor_div(T a, T b) {
  if constexpr (perch_limits<T>::is_float) {
    if (b == 0) return a / b;
    const T rest = fmod(a, b);
    const T whole = (a - rest) / b - T(rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
    if (whole == 0) return copysign(T(0), a / b);
    const T below = floor(whole);
    return whole - below > T(0.5) ? below + 1 : below;
  } else if constexpr (perch_limits<T>::is_signed) {
    if (b == 0 || b == -1) return perch_mul(a, b);
    return T(a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0));
  } else {
    return b == 0 ? T(0) : T(a / b);
  }
}

template <class T>
PERCH_INLINE T perch_min(T a, T b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (perch_limits<T>::is_float && sizeof(T) == 4) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  if constexpr (perch_limits<T>::is_float) {
    return a != a || b != b ? a + b : fmin(a, b);
  } else {
    return a < b ? a : b;
  }
}

template <class T>
PERCH_INLINE T perch_max(T a, T b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (perch_limits<T>::is_float && sizeof(T) == 4) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  if constexpr (perch_limits<T>::is_float) {
    return a != a || b != b ? a + b : fmax(a, b);
  } else {
    return a < b ? b : a;
  }
}

template <class T>
PERCH_INLINE T perch_shl(T a, T count) {
  return u64(count) < 8 * sizeof(T) ? T(u64(a) << count) : T(0);
}

template <class T>
PERCH_INLINE T perch_shr(T a, T count) {
  if (u64(count) < 8 * sizeof(T)) return T(a >> count);
  return perch_limits<T>::is_signed && i64(a) < 0 ? T(-1) : T(0);
}

template <class T>
PERCH_INLINE T perch_pow(T base, T exponent) {
  if (perch_limits<T>::is_signed && i64(exponent) < 0) {
    return base == T(1) || base == T(-1) ? ((exponent & 1) != 0 ? base : T(1)) : T(0);
  }
  T power = 1;
  for (; exponent != 0; exponent >>= 1, base = perch_mul(base, base)) {
    if ((exponent & 1) != 0) power = perch_mul(power, base);
  }
  return power;
}

// Truncates and saturates, and NaN gives 0.
template <class To, class From>
PERCH_INLINE To perch_to_integer(From x) {
  constexpr To lowest = To(perch_limits<To>::lowest);
  constexpr To highest = To(perch_limits<To>::highest);
#ifdef __CUDA_ARCH__
  // From f32 to 32 bits, the instruction does just that.
  if constexpr (sizeof(From) == 4 && sizeof(To) <= 4) {
    if constexpr (perch_limits<To>::is_signed) {
      return To(max(min(__float2int_rz(x), i32(highest)), i32(lowest)));
    } else {
      return To(min(__float2uint_rz(x), u32(highest)));
    }
  }
#endif
  return x != x ? To(0) : x <= From(lowest) ? lowest : x >= From(highest) ? highest : To(x);
}

// This comes from libdevice, since the compiler shares no work that follows from an `asm`.
#ifdef __CUDA_ARCH__
extern "C" __device__ f32 __nv_half2float(f16);
#endif
PERCH_INLINE f32 perch_from_half(f16 half) {
#ifdef __CUDA_ARCH__
  return __nv_half2float(half);
#else
  const u32 magnitude = (half & 0x7FFFU) << 13;
  const f32 x = magnitude >= 0x0F800000U ? perch_bits_as<f32>(magnitude | 0x7F800000U)
                                         : perch_bits_as<f32>(magnitude) * 0x1p112f;
  return (half & 0x8000U) != 0 ? -x : x;
#endif
}

template <class T>
PERCH_INLINE f16 perch_to_half(T x) {
#ifdef __CUDA_ARCH__
  f16 half;
  if constexpr (sizeof(T) == 4) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
  } else {
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half) : "d"(x));
  }
  return half;
#else
  const u32 sign = u32(perch_bits_as<u64>(f64(x)) >> 63) << 15;
  const f64 magnitude = fabs(f64(x));
  if (!(magnitude < 65520)) return f16(sign | (x != x ? 0x7E00U : 0x7C00U));
  const i32 exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
  return f16(sign | (((exponent + 14) << 10) + u32(rint(ldexp(magnitude, 10 - exponent)))));
#endif
}

PERCH_INLINE f32 perch_from_bfloat(bf16 bits) { return perch_bits_as<f32>(u32(bits) << 16); }

template <class T>
PERCH_INLINE bf16 perch_to_bfloat(T x) {
  const f32 near = f32(x);
  u32 bits = perch_bits_as<u32>(near);
  if (x != x) return bf16(bits >> 16 | 0x40U);
  if constexpr (sizeof(T) == 8) {
    // With an odd last bit, rounding again is as good as rounding just once.
    if (near != x && bits % 2 == 0) bits = fabs(x) > fabs(f64(near)) ? bits + 1 : bits - 1;
  }
  return bf16((bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16);
}

// To an ULP or two, for a count of at least 1. A true division would bring a call into each merge.
PERCH_INLINE f64 perch_reciprocal(f64 count) {
  f64 inverse;
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(count));
  inverse = fma(inverse, fma(-count, inverse, 1.0), inverse);
  inverse = fma(inverse, fma(-count, inverse, 1.0), inverse);
#else
  inverse = 1 / count;
#endif
  return inverse;
}

// x / count, correctly rounded unless it is subnormal, without the long routine of a true division.
PERCH_INLINE f64 perch_per_count(f64 x, f64 count) {
#ifdef __CUDA_ARCH__
  const f64 inverse = count == 0 ? perch_bits_as<f32>(0x7F800000U) : perch_reciprocal(count);
  const f64 near = x * inverse;
  const f64 rest = fma(-count, near, x);
  return rest == 0 || !isfinite(rest) ? near : fma(rest, inverse, near);
#else
  return x / count;
#endif
}

// x / count, to a few ULP, for a count of at least 1.
PERCH_INLINE f64 perch_share(f64 x, f64 count) { return x * perch_reciprocal(count); }
