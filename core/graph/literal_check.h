#pragma once
#include <functional>
#include <string_view>

#include "core/graph/graph.h"

namespace perch {

// Looks for literals that would give another number than they do in Python. Throws at arithmetic on
// integer literals that overflows, as `10 ** 20` does, and warns of a lookup such as `t[-1]`.
void check_literals(const Graph& graph, const std::function<void(std::string_view)>& warn);

}  // namespace perch
