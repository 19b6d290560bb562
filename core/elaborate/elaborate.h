#pragma once
#include <optional>
#include <span>

#include "core/graph/graph.h"
#include "core/ir/typed_graph.h"

namespace perch {

// Resolves names and calls each op's body. An input with no shape gets its declared one, made long
// where that leaves it open. Extents stay symbolic, except declared numbers and a last axis of up
// to four channels on an input of several axes; those, and named axes, are guarded.
// With `any_shape`, neither the ops nor the planner add a guard for speed alone.
// The ports of any state follow the graph's own: see states.h.
// Throws an Error with the place of the first fault.
[[nodiscard]] TypedGraph elaborate(const Graph& graph,
                                   std::span<const std::optional<Dims>> input_shapes,
                                   bool share_repeats = true, bool any_shape = false);

// The same for inputs that may be cut into chunks, whose shapes have been checked. Declared extents
// stay symbolic too, as a mere number cannot be followed through the expressions.
[[nodiscard]] TypedGraph elaborate_for_chunks(Graph graph, std::span<const Dims> input_shapes);

}  // namespace perch
