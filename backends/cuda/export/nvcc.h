#pragma once
#include "backends/cuda/compile/compiler.h"

namespace perch::cuda {

// Its path, or empty.
[[nodiscard]] std::string find_nvcc();

// A shared object built from `request.source`, in the place of a binary's `cubin`. It runs nvcc
// only if `compiler` does not remember one.
[[nodiscard]] std::shared_ptr<const Binary> build_shared_object(const CompileRequest& request,
                                                                Compiler& compiler,
                                                                const Warn& warn);

// The PTX of a user's source file, with line information. `flags` may name another architecture.
[[nodiscard]] std::string ptx_of_file(const std::string& path, int capability,
                                      const std::vector<std::string>& flags);

// A handle for dlsym. The object stays loaded: the CUDA runtime inside it cannot be taken out.
[[nodiscard]] void* load_shared_object(const Binary& binary);

}  // namespace perch::cuda
