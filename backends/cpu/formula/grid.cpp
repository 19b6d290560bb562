#include "backends/cpu/formula/grid.h"

#include <algorithm>

namespace perch::cpu {
namespace {

// Fewer would not repay the tables of the columns, nor planning for these very sizes.
constexpr std::int64_t least_rows = 16;
constexpr std::int64_t least_elements = 8192;
// Fewer slices of an array share too little to repay starting each row.
constexpr std::int64_t least_slices = 4;
// Shorter rows take in the axis before them, if that leaves enough rows.
constexpr std::int64_t ample_columns = 256;
constexpr std::int64_t most_columns = 1 << 17;
// An axis that is too long for a row is folded into rows of this length.
constexpr std::int64_t fold_length = 2048;
constexpr std::int64_t least_folds = 4;

// Whether it computes positions, gathers from an array, or reads one at several offsets.
bool looks_around(const Kernel& kernel, const Binding& binding) {
  const auto is_indirect = [&](const Instruction& step) {
    return step.prim == Prim::coordinate ||
           (step.prim == Prim::load && !kernel.operands[step.immediate].placed);
  };
  if (std::ranges::any_of(kernel.body, is_indirect)) return true;
  for (std::size_t access = 0; access < kernel.accesses.size(); ++access) {
    if (!binding.accesses[access].linear() &&
        std::ranges::count(kernel.accesses, kernel.accesses[access].operand, &Access::operand) >=
            least_slices)
      return true;
  }
  return false;
}

// The interpreter has tuned forms of these.
bool has_filters_or_wide_rows(const Kernel& kernel) {
  return !kernel.filters.empty() ||
         std::ranges::count(kernel.operands, row_channels, &Operand::row_width) > 0;
}

}  // namespace

Grid find_grid(const Kernel& kernel, const Binding& binding) {
  if (kernel.form != Kernel::Form::flat || kernel.reduces() || binding.tiling.height > 0 ||
      binding.size(kernel.count) < least_elements || has_filters_or_wide_rows(kernel) ||
      !looks_around(kernel, binding)) {
    return {};
  }
  Grid grid{.row_axes = kernel.extents.size(), .rows = binding.size(kernel.count), .columns = 1};
  for (const SizeId extent : kernel.extents) grid.extents.push_back(binding.size(extent));
  while (grid.row_axes > 0 && grid.columns < ample_columns) {
    const std::int64_t extent = grid.extents[grid.row_axes - 1];
    if (grid.columns * extent > most_columns || grid.rows / extent < least_rows) break;
    grid.columns *= extent;
    grid.rows /= extent;
    --grid.row_axes;
  }
  if (grid.columns == 1 && grid.extents.back() > least_folds * fold_length) {
    grid.folded = grid.extents.back();
    grid.extents.back() = (grid.folded - 2 * Grid::margin) / fold_length;
    grid.rows = grid.rows / grid.folded * grid.extents.back();
    grid.columns = grid.extents.emplace_back(fold_length);
  }
  grid.pixels = grid.columns;
  const auto fills_rows = [&](const StoreGroup& group) {
    const Walk& walk = binding.accesses[kernel.stores[group.stores[0]].access];
    return walk.run_length() % std::max(grid.folded, grid.columns) == 0 &&
           walk.stride() == static_cast<std::int64_t>(group.width);
  };
  const bool suits = grid.rows >= least_rows && grid.columns >= std::int64_t{group_length} &&
                     std::ranges::all_of(binding.store_groups, fills_rows);
  return suits ? grid : Grid{};
}

}  // namespace perch::cpu
