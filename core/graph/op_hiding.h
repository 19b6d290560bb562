#pragma once
#include "core/graph/op.h"

namespace perch {

// Whether a user's op may take the name of this one. That is so for a built-in op that the first
// release lacked, so that a new one breaks no pipeline.
[[nodiscard]] bool can_be_hidden(const Op& op);

}  // namespace perch
