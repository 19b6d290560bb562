// CUDA's built-in names, for a generated kernel that the host's compiler builds.
#pragma once
#include "tests/emulator/threads.h"

#define __device__
#define __host__
#define __global__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ thread_local
#define threadIdx emulated->thread
#define blockIdx emulated->block
#define blockDim emulated->threads
#define gridDim emulated->blocks
#define memcpy __builtin_memcpy
#define isinf __builtin_isinf
#define isfinite __builtin_isfinite

static perch::emulator::Device* emulated;
thread_local __align__(16) unsigned char perch_shared[227 << 10];

struct __align__(8) uint2 {
  unsigned x, y;
};
struct __align__(16) uint4 {
  unsigned x, y, z, w;
};

// The standard headers would take most of the time to compile.
// clang-format off
#define UNARY(name) \
  inline float name##f(float x) { return __builtin_##name##f(x); } \
  inline float name(float x) { return name##f(x); } \
  inline double name(double x) { return __builtin_##name(x); }
#define BINARY(name) \
  inline float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
  inline float name(float x, float y) { return name##f(x, y); } \
  inline double name(double x, double y) { return __builtin_##name(x, y); }
UNARY(fabs) UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(exp) UNARY(exp2)
UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(sin) UNARY(cos) UNARY(tan)
UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh)
UNARY(atanh) UNARY(erf) UNARY(erfc) UNARY(cbrt)
BINARY(copysign) BINARY(fmod) BINARY(pow) BINARY(atan2) BINARY(hypot)
// clang-format on
#define ilogb __builtin_ilogb
#define ldexp __builtin_ldexp
#define fmaf fma
#define fminf fmin
#define fmaxf fmax

                    inline float fma(float a, float b, float c) {
  return __builtin_fmaf(a, b, c);
}
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }

// Unlike the C library's, these put -0 below +0.
template <class T>
T fmin(T a, T b) {
  return b != b || a < b || (a == b && __builtin_signbit(a)) ? a : b;
}
template <class T>
T fmax(T a, T b) {
  return -fmin(-a, -b);
}
template <class A, class B>
auto min(A a, B b) {
  return a < b ? a : b;
}
template <class A, class B>
auto max(A a, B b) {
  return a < b ? b : a;
}

template <class T>
T __ldg(const T* from) {
  return *from;
}
template <class T>
void __stwb(T* to, T value) {
  *to = value;
}
template <class T, class Step>
T atomicAdd(T* counter, Step step) {
  return (*counter += step) - step;
}
template <class T>
void atomicMax(T* most, T value) {
  *most = max(*most, value);
}
inline unsigned __cvta_generic_to_shared(void* at) {
  return static_cast<unsigned char*>(at) - perch_shared;
}
inline void* __cvta_shared_to_generic(unsigned at) { return perch_shared + at; }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned picked = 0;
  for (int at = 0; at < 4; ++at) {
    picked |= ((1ULL * high << 32 | low) >> (selector >> 4 * at & 7) * 8 & 255) << 8 * at;
  }
  return picked;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned bits) {
  return (1ULL * high << 32 | low) >> bits % 32;
}

inline void __syncthreads() { emulated->wait_for_block(); }
inline void __syncwarp() { emulated->exchange(0, 0); }
inline unsigned __shfl_sync(unsigned, unsigned word, unsigned lane) {
  return emulated->exchange(word, lane % 32);
}
inline unsigned __shfl_xor_sync(unsigned, unsigned word, unsigned bits) {
  return emulated->exchange(word, threadIdx.x % 32 ^ bits);
}
inline unsigned __shfl_up_sync(unsigned, unsigned word, unsigned gap) {
  const unsigned lane = threadIdx.x % 32;
  return emulated->exchange(word, lane >= gap ? lane - gap : lane);
}
inline unsigned __shfl_down_sync(unsigned, unsigned word, unsigned gap) {
  const unsigned lane = threadIdx.x % 32;
  return emulated->exchange(word, lane + gap < 32 ? lane + gap : lane);
}

// In place of backends/cuda/compile/collectives.cu.
template <class Partial>
Partial perch_merge_block(Partial own) {
  static Partial all[1024];
  __syncthreads();
  all[threadIdx.x] = own;
  __syncthreads();
  for (unsigned other = 1; threadIdx.x == 0 && other < blockDim.x; ++other) own.merge(all[other]);
  return own;
}

inline void perch_add_counts(const unsigned* counts, unsigned bins, unsigned copies,
                             unsigned long long* totals) {
  __syncthreads();
  for (unsigned at = threadIdx.x; at < bins * copies; at += blockDim.x)
    totals[at / copies] += counts[at];
}

inline void perch_take_totals(unsigned long long* totals, unsigned bins, long long* result) {
  for (unsigned bin = threadIdx.x; bin < bins; bin += blockDim.x) {
    result[bin] = totals[bin];
    totals[bin] = 0;
  }
}

inline bool perch_is_last_block(unsigned*) {
  __syncthreads();
  return blockIdx.x + 1 == gridDim.x;
}
