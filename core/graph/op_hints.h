#pragma once
#include <string>
#include <string_view>

#include "core/graph/op.h"

namespace perch {

// Help for a call of an op that `ops` lacks: how Perch spells it, or the op that was mistyped.
// Empty if neither is known.
[[nodiscard]] std::string missing_op_help(const Registry& ops, std::string_view name);

}  // namespace perch
