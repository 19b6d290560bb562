#pragma once
#include <optional>
#include <vector>

#include "planner/kernels/draft.h"
#include "planner/schedules/window/index_form.h"

namespace perch::planner {

// A kernel's body, written out for all elements of a tile in the interior of an image. Loops are
// unrolled, border tests are settled, and what neighbours have in common is one expression.
struct Tile {
  // An element at a known distance from the tile. Among the expressions it is a `read`.
  struct Neighbour {
    BufferId buffer = no_buffer;
    IndexForm address;
  };
  struct Result {
    Neighbour place;
    ExprId value = no_expr;
  };

  std::int32_t rows = 1;
  std::int32_t columns = 1;
  std::optional<std::size_t> row_axis;
  Interior interior;
  std::unordered_map<ExprId, Neighbour> neighbours{};
  std::vector<Result> results{};
};

// With so many columns, and the fewest rows for which the pattern of its reads repeats. Nothing if
// a loop cannot be unrolled, or the code would be too long.
[[nodiscard]] std::optional<Tile> write_out_tile(const Problem& problem, const Storage& storage,
                                                 const Draft& draft, std::int32_t columns);

}  // namespace perch::planner
