#include "backends/cpu/formula/tabulator.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/compile/operation.h"

namespace perch::cpu {

Tabulator::Tabulator(const Formula& formula, std::span<const Register> values, const LoopSet& loops)
    : grid_(formula.grid) {
  const std::vector<Register> needed = formula.ancestors(values);
  const auto step_of = [&](Register id) {
    return static_cast<Register>(std::ranges::lower_bound(needed, id) - needed.begin());
  };
  const auto changes = [&](Register id) {
    return formula.varies(id).by_row || formula.varies(id).by_column;
  };
  const auto room_for = [&](Register id) {
    return (changes(id) ? batch : group_length) * size_of(formula[id].type);
  };
  std::size_t bytes = 0;
  for (const Register id : needed) bytes += room_for(id);
  std::byte* out = memory_.reserve(bytes);
  for (const Register id : needed) {
    Step step{formula[id], {}, out};
    const auto& [prim, type, args, immediate] = formula[id];
    if (prim == Prim::constant) {
      loops.fill(out, immediate, size_of(type), group_length);
    } else if (prim != Prim::coordinate) {
      const std::array<Register, 3> operands = three_operands(formula[id]);
      step.operation = find_operation(loops, prim, type, formula[operands[2]].type);
      std::ranges::transform(operands, step.instruction.args.begin(), step_of);
    }
    steps_.push_back(step);
    values_.push_back({out, changes(id) ? group_length : 0});
    out += room_for(id);
  }
  for (const Register id : values) results_.push_back(step_of(id));
}

// Spare lanes repeat the last position, so that whatever they look up is in range.
void Tabulator::count_along(std::size_t axis, std::int64_t first, std::int64_t n,
                            std::int64_t* out) const {
  std::int64_t repeats = 1;
  const std::size_t end = axis < grid_.row_axes ? grid_.row_axes : grid_.extents.size();
  for (std::size_t inner = axis + 1; inner < end; ++inner) repeats *= grid_.extents[inner];
  std::int64_t position = first / repeats % grid_.extents[axis];
  for (std::int64_t i = 0, repeat = first % repeats; i < n; ++i) {
    out[i] = position;
    if (++repeat < repeats) continue;
    repeat = 0;
    if (++position == grid_.extents[axis]) position = 0;
  }
  std::fill(out + n, out + whole_groups(n), out[n - 1]);
}

void Tabulator::compute(std::int64_t first, std::int64_t n, std::span<std::byte* const> operands) {
  for (std::size_t at = 0; at < steps_.size(); ++at) {
    const auto& [instruction, operation, out] = steps_[at];
    if (instruction.prim == Prim::coordinate) {
      count_along(instruction.immediate, first, n, reinterpret_cast<std::int64_t*>(out));
    } else if (instruction.prim != Prim::constant) {
      const auto [a, b, c] = instruction.args;
      operation.loop(
          out, instruction.prim == Prim::load ? Value{operands[instruction.immediate]} : values_[a],
          values_[b], values_[c], values_[at].step != 0 ? whole_groups(n) : group_length,
          operation);
    }
  }
}

void Tabulator::fill(std::span<std::byte* const> tables, std::span<std::byte* const> operands) {
  for (std::int64_t first = 0; first < grid_.columns && !tables.empty(); first += batch) {
    const std::int64_t n = std::min(batch, grid_.columns - first);
    compute(first, n, operands);
    for (std::size_t at = 0; at < tables.size(); ++at) {
      const std::size_t bytes = size_of(steps_[results_[at]].instruction.type);
      std::memcpy(tables[at] + first * bytes, result(at).data, n * bytes);
    }
  }
}

}  // namespace perch::cpu
