#pragma once
#include <memory>

#include "backends/common/executor.h"

namespace perch::cpu {

// Runs a plan for any target on this machine's processor. With `threads` 0 it uses every core.
[[nodiscard]] std::unique_ptr<Executor> make_executor(std::shared_ptr<const Plan> plan,
                                                      int threads);

}  // namespace perch::cpu
