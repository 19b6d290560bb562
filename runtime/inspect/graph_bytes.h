#pragma once
#include <memory>
#include <string>
#include <string_view>

#include "core/graph/graph.h"

// A graph as bytes, for pickling: with its values, its source text and the ops that its files
// define, so that it needs no file again. Only the release that wrote the bytes reads them.
namespace perch {

// Ops that are in `given` are left out; the reader must be given them too.
[[nodiscard]] std::string graph_to_bytes(Graph graph, const Registry& given);
[[nodiscard]] Graph graph_from_bytes(std::string_view bytes, const Registry& given);

}  // namespace perch
