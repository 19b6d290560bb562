#pragma once
#include <string_view>

#include "core/graph/graph.h"

namespace perch {

// Finds every fault that does not depend on shapes: a repeated or unknown name, an unknown op, a
// call whose arguments do not fit its parameters, a cycle of nodes or of ops. Throws at the first.
void check_graph(const Graph& graph);

// The part of that which concerns the bodies of ops written as formulas.
void check_ops(const Registry& ops);

// Throws unless a user may give this name to an input, a uniform, a table or a node.
void check_name(std::string_view name, const Span& span);

// Throws unless the names of an op and of its parameters can be written in a call.
void check_declaration(const Op& op, const Span& span);

}  // namespace perch
