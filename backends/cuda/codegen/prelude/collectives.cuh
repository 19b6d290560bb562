// What backends/cuda/compile/collectives.cu defines. All threads of the warp or block must make
// each call. A generated file takes only the paragraphs that it needs: see arithmetic.cuh.
#pragma once
#include "backends/cuda/codegen/prelude/arithmetic.cuh"
#include "core/ir/scalar/algebra.cuh"

// Linked in. The result is in the block's first thread.
template <class Partial>
__device__ Partial perch_merge_block(Partial own);

// Linked in. Adds a block's counters, each of which has a power of two of copies, to the totals.
__device__ void perch_add_counts(const u32* counts, u32 bins, u32 copies, u64* totals);

// Linked in. Moves the totals to `result`, and leaves zeros for the next launch.
__device__ void perch_take_totals(u64* totals, u32 bins, i64* result);

// Linked in. True in the block that gets here last, which then sees what the others wrote before.
__device__ bool perch_is_last_block(u32* arrivals);
