#pragma once
#include <string>

#include "core/graph/op.h"

namespace perch {

// "lut1d(x, table, lo=0, hi=1)".
[[nodiscard]] std::string op_signature(const Op& op);

// For a terminal: one op in full, and one line for each op under its group's heading.
[[nodiscard]] std::string op_text(const Op& op);
[[nodiscard]] std::string ops_text(const Registry& registry);

// The whole of docs/ops.md.
[[nodiscard]] std::string ops_markdown(const Registry& registry);

}  // namespace perch
