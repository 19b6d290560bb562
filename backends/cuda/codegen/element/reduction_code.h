#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"

namespace perch::cuda {

// As core/ir/scalar/algebra.cuh defines it.
[[nodiscard]] std::string combiner_type(const Accumulator& accumulator);
// The size of `k_Partials`.
[[nodiscard]] std::size_t partials_bytes(const Kernel& kernel);

// Writes, for a kernel `k` with accumulators, what every launcher shares:
//
//   struct k_Partials                   one partial `aN` for each accumulator, and `merge(other)`
//   struct k_Running                    a thread's state: `add(out, position)`, and `partials()`
//   k_store_results(args, at, partials) finishes each statistic into element `at` of its buffer
//   k_take_results(in, partials)        finishes them for the body, if that uses them
//
// The functions take a last argument for the phase, and leave the accumulators of others alone.
void write_reduction_code(Writer& out, const KernelNames& names);

}  // namespace perch::cuda
