// Sums and maxima of integers by bin, which no order of the threads changes. A generated file takes
// only the paragraphs that it needs: see arithmetic.cuh.
#pragma once
#include "backends/cuda/codegen/prelude/blocks.cuh"

__device__ __forceinline__ void perch_add_to(u64* sum, u64 value) {
  if (value != 0) atomicAdd(sum, value);
}

// Few values are the largest so far, and looking costs less than an atomic.
template <class T>
__device__ __forceinline__ void perch_raise(T* most, T value) {
  if (value > *static_cast<volatile T*>(most)) atomicMax(most, value);
}

// So many zeros in shared memory. The block must wait for them.
template <class T>
__device__ __forceinline__ T* perch_cleared(int offset, u32 count) {
  T* const counters = reinterpret_cast<T*>(perch_shared + offset);
#pragma unroll 1
  for (u32 at = threadIdx.x; at < count; at += blockDim.x) counters[at] = 0;
  return counters;
}

// A block's own sums. Only 32-bit atomics are native in shared memory, so each is two words, and
// the thread whose term wraps the low one carries into the high one.
template <class T, u32 bins, u32 copies>
struct perch_BinSums {
  u32* low;
  u32* high;
  __device__ __forceinline__ explicit perch_BinSums(int offset)
      : low(perch_cleared<u32>(offset, 2 * bins * copies)), high(low + bins * copies) {}
  __device__ __forceinline__ void add(u32 bin, T value) const {
    if (bin >= bins || value == 0) return;
    const u32 at = bin * copies + threadIdx.x % copies;
    const u32 before = atomicAdd(low + at, u32(value));
    atomicAdd(high + at, u32((value + before) >> 32));
  }
  __device__ __forceinline__ void merge_into(u64* totals) const {
    __syncthreads();
#pragma unroll 1
    for (u32 bin = threadIdx.x; bin < bins; bin += blockDim.x) {
      u64 sum = 0;
      for (u32 copy = 0; copy < copies; ++copy) {
        const u32 at = bin * copies + (copy + bin) % copies;
        sum += u64(high[at]) << 32 | low[at];
      }
      perch_add_to(totals + bin, sum);
    }
  }
};

// A block's own maxima. What is skipped goes to a spare one.
template <class T, u32 bins, u32 copies>
struct perch_BinMaxima {
  T* most;
  __device__ __forceinline__ explicit perch_BinMaxima(int offset)
      : most(perch_cleared<T>(offset, (bins + 1) * copies)) {}
  __device__ __forceinline__ void add(u32 bin, T value) const {
    T* const own = most + min(bin, bins) * copies + threadIdx.x % copies;
    if constexpr (sizeof(T) == 4) {
      atomicMax(own, value);
    } else {
      perch_raise(own, value);
    }
  }
  __device__ __forceinline__ void merge_into(u64* totals) const {
    __syncthreads();
#pragma unroll 1
    for (u32 bin = threadIdx.x; bin < bins; bin += blockDim.x) {
      T best = 0;
      for (u32 copy = 0; copy < copies; ++copy)
        best = max(best, most[bin * copies + (copy + bin) % copies]);
      perch_raise(totals + bin, u64(best));
    }
  }
};
