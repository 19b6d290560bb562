#include "backends/cpu/reduce/column_sums.h"

#include <array>

#include "core/base/system/stop.h"

namespace perch::cpu {

std::optional<ColumnSums> ColumnSums::find(const Kernel& kernel, const Binding& binding,
                                           const Partition& cut) {
  const Accumulator& sum = kernel.accumulators.front();
  const Instruction& term = kernel.body[sum.terms.front().value];
  if (cut.tiles == 1 || kernel.accumulators.size() > 1 || !is_plain_sum(sum) ||
      !is_float(sum.type) || term.prim != Prim::read) {
    return {};
  }
  const Walk& walk = binding.accesses[term.immediate];
  if (walk.stride() != 1 || walk.run_length() % cut.results != 0) return {};
  return ColumnSums{binding.operands[kernel.accesses[term.immediate].operand], &walk,
                    static_cast<std::int64_t>(size_of(sum.type)), cut.results};
}

void ColumnSums::add(const Tile& tile, LaneReducer& reducer) const {
  check_for_stop(static_cast<double>(tile.rows * tile.columns));
  std::array<const void*, rows_a_turn> rows{};
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    rows[row] = base + walk->address(tile.first + row * results) * bytes;
  }
  reducer.add_all(std::span(rows).first(tile.rows));
}

}  // namespace perch::cpu
