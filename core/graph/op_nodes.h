#pragma once
#include "core/graph/op.h"

namespace perch {

// Puts each of the op's nodes after those that it uses. Throws for a node that takes the name of a
// parameter, and for a cycle.
void order_nodes(Op& op);

// Throws unless each name in the op's formulas is a parameter, a node or a constant such as `pi`.
void check_names_in_body(const Op& op);

}  // namespace perch
