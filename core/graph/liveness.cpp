#include "core/graph/liveness.h"

#include "core/graph/graph_index.h"

namespace perch {

Liveness liveness_of(const Graph& graph) {
  const GraphIndex index(graph);
  Liveness live;
  for (const Definition& definition : index.definitions()) {
    if (definition.kind == Definition::Kind::input) live.inputs.push_back(definition.live);
    if (definition.kind == Definition::Kind::node) live.nodes.push_back(definition.live);
  }
  return live;
}

}  // namespace perch
