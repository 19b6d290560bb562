// Merges of partials across a warp or a block, on CUB. They are built with the library and linked
// into generated kernels, because one CUB header would make NVRTC thirty times slower.
#include <cub/warp/warp_reduce.cuh>

#include "backends/cuda/codegen/prelude/partials.cuh"

namespace {

constexpr unsigned warp_size = 32;

struct Merged {
  template <class Partial>
  __device__ Partial operator()(Partial a, const Partial& b) const {
    a.merge(b);
    return a;
  }
};

template <class Partial>
__device__ Partial across_warp(const Partial& own) {
  // A whole warp reduces by shuffles, and never touches this.
  __shared__ typename cub::WarpReduce<Partial>::TempStorage unused;
  return cub::WarpReduce<Partial>(unused).Reduce(own, Merged{});
}

// Room for the largest partial from each warp, used by one merge at a time.
__shared__ __align__(8) unsigned char warp_results[warp_size * sizeof(perch_Moments)];

// Two rounds of warp merges serve any block size, in a fixed order.
template <class Partial>
__device__ Partial across_block(Partial merged) {
  auto* results = reinterpret_cast<Partial*>(warp_results);
  // A loop keeps the code short: it runs once, from a cold cache, while the whole GPU waits.
#pragma unroll 1
  for (bool last = false;; last = true) {
    merged = across_warp(merged);
    if (last) return merged;
    if (threadIdx.x % warp_size == 0) results[threadIdx.x / warp_size] = merged;
    __syncthreads();
    merged = threadIdx.x < blockDim.x / warp_size ? results[threadIdx.x] : Partial{};
    __syncthreads();
    if (threadIdx.x >= warp_size) return merged;
  }
}

}  // namespace

// The result is in the first thread.
#define PERCH_COLLECTIVES(Partial)                                              \
  __device__ Partial perch_merge_warp(Partial own) { return across_warp(own); } \
  __device__ Partial perch_merge_block(Partial own) { return across_block(own); }

PERCH_COLLECTIVES(perch_Sum<f64>)
PERCH_COLLECTIVES(perch_Sum<u64>)
PERCH_COLLECTIVES(perch_Product<f64>)
PERCH_COLLECTIVES(perch_Product<u64>)
PERCH_COLLECTIVES(perch_Mean)
PERCH_COLLECTIVES(perch_Moments)
PERCH_COLLECTIVES(perch_Least)
PERCH_COLLECTIVES(perch_FirstLeast)
