#pragma once
#include <optional>
#include <span>

#include "core/graph/graph.h"
#include "core/ir/typed_graph.h"

namespace perch {

// Resolves names and calls each op's body. An input with no shape gets its declared one, made long
// where that leaves it open. Extents stay symbolic, except declared numbers and a last axis of up
// to four channels on an input of several axes; those, and named axes, are guarded.
// Throws an Error with the place of the first fault.
[[nodiscard]] TypedGraph elaborate(const Graph& graph,
                                   std::span<const std::optional<Dims>> input_shapes,
                                   bool share_repeats = true);

}  // namespace perch
