#pragma once
#include "core/graph/op.h"

namespace perch {

// Puts each of the op's nodes after those that it uses. Throws for a node that takes the name of a
// parameter or of another, and for a cycle.
void order_nodes(Op& op);

// The formula of an op that has these several results.
[[nodiscard]] SyntaxPtr results_formula(const std::vector<Node>& outputs, const Span& span);

// Those of its nodes, its loop and its result. A built-in op has none.
[[nodiscard]] std::vector<const Syntax*> formulas_of(const Op& op);

// Throws unless each name in the op's formulas is its own, or a constant such as `pi`.
void check_names_in_body(const Op& op);

}  // namespace perch
