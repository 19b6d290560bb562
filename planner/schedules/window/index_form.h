#pragma once
#include <array>
#include <map>
#include <optional>
#include <tuple>

#include "core/ir/expr_pool.h"

namespace perch::planner {

// An integer in terms of a tile's row and column:
//
//   row_factor * (row + row_shift) + column_factor * column + base + constant
struct IndexForm {
  Size row_factor{};
  std::int64_t row_shift = 0;
  Size column_factor{};
  ExprId base = no_expr;  // an i64 that is the same for all tiles of a plane
  std::int64_t constant = 0;

  [[nodiscard]] bool follows_both() const { return !row_factor.is(0) && !column_factor.is(0); }
};

// These give nothing where the result has no such form, or its numbers grow too large.
using MaybeForm = std::optional<IndexForm>;
[[nodiscard]] MaybeForm sum(ExprPool& pool, const IndexForm& a, const IndexForm& b);
[[nodiscard]] MaybeForm scaled(ExprPool& pool, const IndexForm& form, const Size& factor);
// a - b + extra
[[nodiscard]] MaybeForm difference(ExprPool& pool, const IndexForm& a, const IndexForm& b,
                                   std::int64_t extra = 0);

struct Division {
  IndexForm quotient;  // rounded down
  std::int64_t remainder = 0;
};
// Nothing unless the remainder is the same for all tiles.
[[nodiscard]] std::optional<Division> divided(ExprPool& pool, const IndexForm& form,
                                              std::int64_t divisor);

// The tiles of a plane in which all that was assumed holds. It starts as all whole tiles.
class Interior {
 public:
  enum Axis : std::uint8_t { rows, columns };
  struct Range {
    Size first;
    Size end;
  };

  Interior(ExprPool& pool, const Size& tile_rows, const Size& tile_columns)
      : pool_(&pool), extents_{tile_rows, tile_columns} {}

  // Narrows it to where `form` is not negative, if that leaves most of it for the planned shapes.
  [[nodiscard]] bool assume_nonnegative(const MaybeForm& form);
  // Less so many tiles at each end. It may be empty, but it lies within the plane.
  [[nodiscard]] Range range(Axis axis, std::int64_t before = 0, std::int64_t after = 0) const;

 private:
  ExprPool* pool_;
  std::array<Size, 2> extents_;
  // `factor * position + base + constant >= 0`: the least constant for each axis, factor and base.
  std::map<std::tuple<Axis, std::int64_t, ExprId>, std::int64_t> conditions_;
};

}  // namespace perch::planner
