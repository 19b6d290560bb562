// The collectives as the library builds them, to be linked into generated kernels: one CUB header
// would make NVRTC thirty times slower, and even plain code that runs once a block costs as much to
// compile as the loop.
#include "backends/cuda/codegen/prelude/collectives.cuh"

#include <cub/warp/warp_reduce.cuh>

#include "backends/cuda/compile/collective_bodies.cuh"

#define PERCH_COLLECTIVES(Partial) template __device__ Partial perch_merge_block(Partial);

PERCH_COLLECTIVES(perch_PartialSum<f64>)
PERCH_COLLECTIVES(perch_PartialSum<u64>)
PERCH_COLLECTIVES(perch_PartialProduct<f64>)
PERCH_COLLECTIVES(perch_PartialProduct<u64>)
PERCH_COLLECTIVES(perch_PartialMean)
PERCH_COLLECTIVES(perch_PartialMoments)
PERCH_COLLECTIVES(perch_LeastKey)
PERCH_COLLECTIVES(perch_FirstLeastKey)
