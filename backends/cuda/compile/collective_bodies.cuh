// How the threads and blocks of a reduction merge their results, on CUB's WarpReduce. It defines
// what codegen/prelude/collectives.cuh declares. An exported file takes it a paragraph at a time,
// as it does that prelude, so it includes nothing.
#pragma once

struct perch_Merged {
  template <class Partial>
  __device__ Partial operator()(Partial a, const Partial& b) const {
    a.merge(b);
    return a;
  }
};

// Room for the largest partial from each warp, used by one merge at a time.
static __shared__ __align__(8) unsigned char perch_warp_results[32 * sizeof(perch_PartialMoments)];

// The result is in the warp's first thread.
template <class Partial>
__device__ Partial perch_merge_warp(Partial own) {
  // A whole warp reduces by shuffles, and never touches this.
  __shared__ typename cub::WarpReduce<Partial>::TempStorage unused;
  return cub::WarpReduce<Partial>(unused).Reduce(own, perch_Merged{});
}

// Two rounds of warp merges serve any block size, in a fixed order. Its code runs from a cold cache
// while the whole GPU waits, so a loop keeps it short.
template <class Partial>
__device__ Partial perch_merge_block(Partial own) {
  auto* results = reinterpret_cast<Partial*>(perch_warp_results);
#pragma unroll 1
  for (bool last = false;; last = true) {
    own = perch_merge_warp(own);
    if (last) return own;
    if (threadIdx.x % 32 == 0) results[threadIdx.x / 32] = own;
    __syncthreads();
    own = threadIdx.x < blockDim.x / 32 ? results[threadIdx.x] : Partial{};
    __syncthreads();
    if (threadIdx.x >= 32) return own;
  }
}

__device__ void perch_add_counts(const u32* counts, u32 bins, u32 copies, u64* totals) {
  __builtin_assume(__isShared(counts));
  __builtin_assume(__isGlobal(totals));
  __syncthreads();
#pragma unroll 1
  for (u32 bin = threadIdx.x; bin < bins; bin += blockDim.x) {
    u32 sum = 0;
    // Each thread starts at another copy, and so in another bank.
#pragma unroll 4
    for (u32 copy = 0; copy < copies; ++copy)
      sum += counts[bin * copies + ((copy + bin) & (copies - 1))];
    if (sum != 0) atomicAdd(&totals[bin], sum);
  }
}

__device__ void perch_take_totals(u64* totals, u32 bins, i64* result) {
#pragma unroll 1
  for (u32 bin = threadIdx.x; bin < bins; bin += blockDim.x) {
    result[bin] = totals[bin];
    totals[bin] = 0;
  }
}

__device__ bool perch_is_last_block(u32* arrivals) {
  bool last = false;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(arrivals, gridDim.x - 1) == gridDim.x - 1;  // wraps to 0 for the next launch
    __threadfence();
  }
  return __syncthreads_or(last) != 0;
}
