#pragma once
#include <memory>

#include "core/graph/op.h"

namespace perch {

// Every op that ships with Perch. Built on first use, and shared.
[[nodiscard]] std::shared_ptr<const Registry> builtin_ops();

}  // namespace perch
