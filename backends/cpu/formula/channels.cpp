#include "backends/cpu/formula/channels.h"

#include <algorithm>
#include <cstdlib>

namespace perch::cpu {
namespace {

// What the channels shared is done for each. This much more work costs less than joining them.
constexpr double most_growth = 1.25;

// The value that has one role in each channel.
using Siblings = std::vector<Register>;

class ChannelMerger {
 public:
  explicit ChannelMerger(Formula& formula) : formula_(formula) {}

  // For each result, a value that follows the new last axis. None if the channels differ.
  std::vector<Register> run() {
    std::vector<Siblings> pending = formula_.variants[0].results;
    while (!pending.empty()) {
      const Siblings values = std::move(pending.back());
      pending.pop_back();
      if (!merged_.try_emplace(values).second || is_leaf(values)) continue;
      if (!are_alike(values)) return {};
      for (std::size_t k = 0; k < 3 && formula_[values[0]].args[k] != no_register; ++k) {
        pending.push_back(operands(values, k));
      }
    }
    // The map's order puts operands first.
    for (auto& [values, merged] : merged_) merged = merge(values);
    std::vector<Register> results;
    for (const Siblings& values : formula_.variants[0].results) results.push_back(merged_[values]);
    return results;
  }

 private:
  [[nodiscard]] static bool are_one(const Siblings& values) {
    return std::ranges::count(values, values[0]) == std::ssize(values);
  }

  [[nodiscard]] bool is_leaf(const Siblings& values) const {
    return are_one(values) ||
           std::ranges::none_of(values, [&](Register id) { return formula_.varies(id).by_row; });
  }

  [[nodiscard]] Siblings operands(Siblings values, std::size_t k) const {
    for (Register& id : values) id = formula_[id].args[k];
    return values;
  }

  [[nodiscard]] bool are_alike(const Siblings& values) const {
    const Instruction& first = formula_[values[0]];
    return std::ranges::all_of(values, [&](Register id) {
      const Instruction& own = formula_[id];
      if (own.prim != first.prim || own.type != first.type || own.immediate != first.immediate ||
          own.prim == Prim::coordinate || !formula_.varies(id).by_element() ||
          formula_[three_operands(own)[2]].type != formula_[three_operands(first)[2]].type) {
        return false;
      }
      if (own.prim != row_load) return true;
      // They must be neighbours in memory.
      const auto [place, offset] = formula_.without_offset(own.args[1]);
      const auto [first_place, first_offset] = formula_.without_offset(first.args[1]);
      return own.args[0] == first.args[0] && place == first_place &&
             std::abs(offset - first_offset) < std::int64_t{widest_interleave};
    });
  }

  Register merge(const Siblings& values) {
    if (are_one(values)) return values[0];
    Instruction instruction = formula_[values[0]];
    if (!is_leaf(values)) {
      const Instruction first = instruction;
      for (std::size_t k = 0; k < 3 && first.args[k] != no_register; ++k) {
        instruction.args[k] = merged_.at(operands(values, k));
      }
      return formula_.add(instruction);
    }
    const Register channel =
        formula_.add({.prim = Prim::coordinate, .immediate = formula_.grid.extents.size() - 1});
    Register chosen = values[0];
    for (std::int64_t k = 1; k < std::ssize(values); ++k) {
      const Register is_own = formula_.binary(Prim::eq, channel, formula_.integer(k));
      chosen = formula_.add({Prim::select, instruction.type, {is_own, values[k], chosen}});
    }
    return chosen;
  }

  Formula& formula_;
  std::map<Siblings, Register> merged_;
};

double work_for(const Formula& formula, std::span<const Register> results) {
  return static_cast<double>(std::ranges::count_if(
      formula.ancestors(results), [&](Register id) { return formula.varies(id).by_element(); }));
}

}  // namespace

void merge_channels(Formula& formula) {
  std::vector<Siblings>& results = formula.variants[0].results;
  const std::size_t channels = results.front().size();
  if (channels == 1 ||
      std::ranges::count(results, channels, std::ranges::size) != std::ssize(results))
    return;
  formula.grid.extents.push_back(static_cast<std::int64_t>(channels));
  const std::vector<Register> merged = ChannelMerger(formula).run();
  if (merged.empty() || work_for(formula, merged) * static_cast<double>(channels) >
                            most_growth * work_for(formula, formula.variants[0].roots())) {
    formula.grid.extents.pop_back();
    return;
  }
  formula.grid.columns *= static_cast<std::int64_t>(channels);
  for (std::size_t at = 0; at < merged.size(); ++at) results[at] = {merged[at]};
}

}  // namespace perch::cpu
