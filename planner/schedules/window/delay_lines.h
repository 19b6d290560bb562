#pragma once
#include "planner/schedules/window/tile.h"

namespace perch::planner {

enum class Direction : std::uint8_t { none, down, up };

struct DelayedTile {
  WindowDraft window;
  // Wide loads take more than the tile needs. That is in range if the tile has so many more of the
  // interior to its left and right.
  std::int64_t margin_before = 0;
  std::int64_t margin_after = 0;
};

// Groups a tile's reads and results into runs. A thread that goes in some direction loads only the
// newest row of each, computes each value as soon as its operands are there, and keeps it in a
// delay line for the later rows that need it. No operation changes, so no bit does. Nothing if the
// results leave gaps in memory.
[[nodiscard]] std::optional<DelayedTile> add_delay_lines(const Problem& problem,
                                                         const Storage& storage, const Tile& tile,
                                                         Direction direction);

}  // namespace perch::planner
