#include "backends/cpu/formula/extremes.h"

#include <algorithm>
#include <utility>

namespace perch::cpu {
namespace {

constexpr std::size_t values_a_pass = 3;

Register extreme_in_threes(Formula& formula, Prim prim, std::vector<Register> values) {
  std::ranges::sort(values);
  while (values.size() > 1) {
    std::vector<Register> next;
    for (std::size_t at = 0; at < values.size(); ++at) {
      const bool is_left_over =
          values.size() > values_a_pass && at >= values.size() / values_a_pass * values_a_pass;
      if (at % values_a_pass == 0 || is_left_over) {
        next.push_back(values[at]);
      } else {
        next.back() = formula.binary(prim, next.back(), values[at]);
      }
    }
    values = std::move(next);
  }
  return values[0];
}

}  // namespace

void regroup_extremes(Formula& formula, Variant& variant) {
  // For each value, its only user, or itself if it has several or is a result.
  std::vector<Register> users(formula.code().size(), no_register);
  for (const Register id : variant.roots()) users[id] = id;
  for (const Register id : formula.ancestors(variant.roots())) {
    for (const Register arg : formula[id].args) {
      if (arg != no_register) users[arg] = users[arg] == no_register ? id : arg;
    }
  }
  std::map<Register, std::vector<Register>> open;  // the values of an extreme that another takes in
  formula.rewrite(variant, [&](Register id, const Instruction& instruction) {
    const Register plain = formula.add(instruction);
    const Prim prim = instruction.prim;
    if ((prim != Prim::min && prim != Prim::max) || !is_integer(instruction.type) ||
        !formula.varies(id).by_element()) {
      return plain;
    }
    std::vector<Register> values;
    for (const std::size_t k : {0, 1}) {
      auto inner = open.extract(formula[id].args[k]);
      std::vector<Register> more =
          inner ? std::move(inner.mapped()) : std::vector{instruction.args[k]};
      if (more.size() > values.size()) values.swap(more);
      values.insert(values.end(), more.begin(), more.end());
    }
    if (users[id] != id && formula[users[id]].prim == prim) {
      open[id] = std::move(values);
      return plain;
    }
    return values.size() >= 2 * values_a_pass ? extreme_in_threes(formula, prim, std::move(values))
                                              : plain;
  });
}

}  // namespace perch::cpu
