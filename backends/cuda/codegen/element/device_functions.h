#pragma once
#include <span>

#include "backends/cuda/codegen/element/kernel_names.h"
#include "perch/error.hpp"

namespace perch::cuda {

// Users' device functions, in a file for some kernels. Their text goes after all generated code,
// which so sees none of its macros and keeps its own line numbers.
struct DeviceFunctions {
  std::string declarations;
  std::string definitions;
};
[[nodiscard]] DeviceFunctions device_functions_of(std::span<const Kernel> kernels);

// The expression for a `call` in one of the kernel's programs.
[[nodiscard]] std::string call_text(const KernelNames& names, const Program& program,
                                    const Instruction& call);

// Throws at the user's line, if a compiler's `failure` on those kernels is in a device function.
void fail_if_in_device_function(std::span<const Kernel> kernels, const Error& failure);

}  // namespace perch::cuda
