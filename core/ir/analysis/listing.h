#pragma once
#include <functional>
#include <string>
#include <vector>

#include "core/ir/typed_graph.h"

namespace perch {

// A line for each expression that `roots` need, such as `%7 = mul %5 %6  f32(1000,)`. Sizes have
// their values at the planned shapes. `label` names what a leaf or a load reads.
[[nodiscard]] std::string expression_listing(
    ExprPool& pool, const std::vector<ExprId>& roots,
    const std::function<std::string(const ExprNode&)>& label);

[[nodiscard]] std::string graph_listing(const TypedGraph& typed);

}  // namespace perch
