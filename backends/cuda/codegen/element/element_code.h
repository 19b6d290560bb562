#pragma once
#include "backends/cuda/codegen/element/kernel_names.h"
#include "backends/cuda/codegen/element/writer.h"

namespace perch::cuda {

inline constexpr std::string_view device_function = "__device__ __forceinline__";

// Writes what every launcher of kernel `k` shares:
//
//   struct k_Args, k_Constants          the planned blocks, and `__constant__ k_constants`
//   struct k_Position                   an element's flat index, and coordinates if they are used
//   k_position(args, flat)              the position of an element; `k_advance` steps to the next
//   struct k_In, k_Out                  one element's values of the wide arrays, and other results
//   k_body(args, at, in) -> k_Out       the computation, which stores nothing
//   k_scatter(args, at, out)            stores the results that are in no wide array
//   k_element(args, at) -> k_Out        reads, computes and stores one element
//
// A kernel that uses its own results lacks the last two, and has those results in `k_In`.
// `out.termA_T`, `out.maskA_T`, `out.binH_T` and `out.valueH_T` are term T of accumulator A or
// histogram H.
void write_element_code(Writer& out, const KernelNames& names);

// Pieces of the body: the expression for a leaf, and the statements that declare and fill `out`.
[[nodiscard]] std::string body_leaf(const KernelNames& names, const Instruction& step);
// See `Surroundings`.
[[nodiscard]] std::vector<bool> shared_values(const Kernel& kernel, const Program& program);
void write_body_results(Writer& out, const KernelNames& names);

}  // namespace perch::cuda
