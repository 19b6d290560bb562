#pragma once
#include "backends/cuda/compile/compiler.h"

namespace perch::cuda {

// All that `compile_uncached` depends on: the source, the options, and the versions of Perch and of
// the compiler's libraries, which this finds without loading them.
[[nodiscard]] std::string cache_key(const CompileRequest& request);

[[nodiscard]] Binary compile_uncached(const CompileRequest& request);

}  // namespace perch::cuda
