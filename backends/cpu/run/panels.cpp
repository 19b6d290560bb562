#include "backends/cpu/run/panels.h"

namespace perch::cpu {

void Panels::fill(const Tile& tile) {
  const Tiling& tiling = binding_.tiling;
  tile_ = tile;
  // Rows that would compete for the same sets of the cache lie an odd number of groups apart.
  constexpr std::int64_t group = group_length;
  const bool is_dense = tiling.width == tile.columns && tiling.width % (4 * group) != 0;
  pitch_ = is_dense ? tiling.width : (divide_up(tile.columns, group) | 1) * group;
  for (std::size_t access = 0; access < panels_.size(); ++access) {
    if (tiling.row_steps[access] == 0) continue;
    const Walk& walk = binding_.accesses[access];
    const std::int32_t operand = kernel_.accesses[access].operand;
    const auto bytes = static_cast<std::int64_t>(size_of(binding_.type(operand)));
    std::byte* panel = panels_[access].reserve(tile.rows * pitch_ * bytes);
    walk.for_each_run(
        tile.first, tile.columns, [&](std::int64_t at, std::int64_t done, std::int64_t length) {
          loops_.transpose(panel + done * bytes, binding_.operands[operand] + at * bytes, bytes,
                           {tile.rows, length, pitch_, tiling.row_steps[access], walk.stride()});
        });
  }
}

}  // namespace perch::cpu
