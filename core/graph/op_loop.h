#pragma once
#include <set>
#include <string_view>
#include <vector>

#include "core/graph/op.h"

namespace perch {

// What a loop's formulas call the round.
inline constexpr std::string_view round_name = "i";

// Puts the loop's `next` in the order of its `start`. Throws for a carried value that lacks either
// or takes another name, and for a start or a count that needs a round to have run. The op's nodes
// must be in order.
void order_loop(Op& op);

using Names = std::set<std::string_view>;

// The round, the carried values, and the nodes that depend on either.
[[nodiscard]] Names changing_names(const Op& op, const OpLoop& loop);
// All that `formulas` name, directly or through the op's nodes.
[[nodiscard]] Names names_behind(const Op& op, const std::vector<const Syntax*>& formulas);

}  // namespace perch
