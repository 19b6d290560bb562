#pragma once
#include "core/ir/window.h"
#include "planner/chunks/chunk_positions.h"

namespace perch {

// The index at which `view` reads `source` in a chunk that holds `held` rows. `window` has the
// chunk's position, offset and extent, and the whole array's border. Rows that reach past either
// end of the chunk come out wrong, but those are not its own.
[[nodiscard]] Expr window_in_chunk(Window window, const Rows& rows, const ChunkPositions& positions,
                                   const CutAxis& view, const CutAxis& source, const Size& held);

}  // namespace perch
