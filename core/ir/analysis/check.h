#pragma once
#include <vector>

#include "core/ir/typed_graph.h"

// What the IR promises to the stages that read it. A breach is Perch's fault, not the user's.
namespace perch {

// Throws unless all that `roots` need has the operands, types and shapes that its primitive takes,
// and no root is a value inside a loop.
void check_expressions(const ExprPool& pool, const std::vector<ExprId>& roots);

void check_typed_graph(const TypedGraph& typed);

}  // namespace perch
