#pragma once
#include "planner/schedules/window/delay_lines.h"

namespace perch::planner {

// Has each lane of a warp compute only what lies in its own columns, and take the rest from its
// neighbours by shuffles. The lanes at either end of a warp then have no results. No operation
// changes, so no bit does. Nothing if no work is saved, or if some of it follows the column's
// number.
[[nodiscard]] std::optional<DelayedTile> share_among_lanes(ExprPool& pool, const Storage& storage,
                                                           DelayedTile tile,
                                                           std::size_t column_axis);

}  // namespace perch::planner
