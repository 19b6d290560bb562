#include "backends/cpu/formula/variants.h"

#include <algorithm>
#include <set>

#include "backends/cpu/formula/tabulator.h"

namespace perch::cpu {
namespace {

constexpr std::int64_t rows_sampled = 4;
constexpr std::int64_t least_checked_values = 16;  // or few blocks would pass

// The bools that follow from the row alone, and that decide something in each of its elements.
std::vector<Register> row_conditions(const Formula& formula, const Variant& general) {
  std::set<Register> conditions;
  for (const Register id : formula.ancestors(general.roots())) {
    const auto& [prim, type, args, immediate] = formula[id];
    if (!formula.varies(id).by_element() || (prim != Prim::select && prim != Prim::bit_and))
      continue;
    const Register condition = args[prim == Prim::select ? 0 : 1];
    const Varies varies = formula.varies(condition);
    if (formula[condition].type == Type::boolean && varies.by_row && !varies.by_column &&
        !varies.by_run) {
      conditions.insert(condition);
    }
  }
  return {conditions.begin(), conditions.end()};
}

std::vector<Variant> for_usual_rows(Formula& formula, const Variant& general,
                                    const LoopSet& loops) {
  const std::vector<Register> conditions = row_conditions(formula, general);
  if (conditions.empty()) return {};
  Tabulator tabulator(formula, conditions, loops);
  tabulator.compute(formula.grid.rows / 3, rows_sampled, {});
  std::set<std::map<Register, Word>> cases;
  for (std::int64_t row = 0; row < rows_sampled; ++row) {
    std::map<Register, Word> values;
    for (std::size_t at = 0; at < conditions.size(); ++at) {
      values[conditions[at]] = load_word(tabulator.result(at).data, Type::boolean, row);
    }
    cases.insert(std::move(values));
  }
  const auto truth = [&](Word value) {
    return formula.add({.type = Type::boolean, .immediate = value});
  };
  std::vector<Variant> variants;
  for (const std::map<Register, Word>& values : cases) {
    Variant& variant = variants.emplace_back(general);
    formula.rewrite(variant, [&](Register id, const Instruction& instruction) {
      return values.contains(id) ? truth(values.at(id)) : formula.add(instruction);
    });
    variant.when = truth(1);
    for (const auto& [id, value] : values) {
      variant.when =
          formula.binary(Prim::bit_and, variant.when, formula.binary(Prim::eq, id, truth(value)));
    }
  }
  return variants;
}

// Leaves out what brings an i32 index inside an array or tests that it is, and notes the values of
// the index for which that changes nothing.
class BorderRemover {
 public:
  explicit BorderRemover(Formula& formula) : formula_(formula) {}

  std::vector<Variant> run(Variant variant, const Kernel& kernel) {
    std::vector<Register> addresses;
    for (const Register id : formula_.ancestors(variant.roots())) {
      const Instruction& load = formula_[id];
      if (load.prim == Prim::load && !kernel.operands[load.immediate].placed)
        addresses.push_back(load.args[0]);
    }
    indices_ = formula_.ancestors(addresses);
    formula_.rewrite(variant, [&](Register, const Instruction& instruction) {
      const std::optional<Register> simpler = without_border(instruction);
      return simpler ? *simpler : formula_.add(instruction);
    });
    for (const auto& [id, check] : checks_) {
      if (check.high - check.low < least_checked_values) return {};
      variant.checks.push_back(check);
    }
    return checks_.empty() ? std::vector<Variant>{} : std::vector{variant};
  }

 private:
  bool assume(Register value, std::int64_t low, std::int64_t high) {
    const auto [index, offset] = formula_.without_offset(value);
    // An address may be summed in another order, and must still wait for what is checked.
    const auto& [prim, type, args, immediate] = formula_[index];
    const bool may_be_taken_apart = prim == Prim::add || prim == Prim::mul ||
                                    (prim == Prim::cast && !is_float(formula_[args[0]].type));
    if (type != Type::i32 || may_be_taken_apart || !formula_.varies(index).by_element() ||
        !std::ranges::binary_search(indices_, index)) {
      return false;
    }
    Check& check = checks_.try_emplace(index, Check{index, INT32_MIN, INT32_MAX}).first->second;
    check.low = std::max(check.low, low - offset);
    check.high = std::min(check.high, high - offset);
    return true;
  }

  std::optional<Register> without_border(const Instruction& instruction) {
    const Prim prim = instruction.prim;
    auto [a, b, c] = instruction.args;
    if (b == no_register || c != no_register) return {};
    const auto is_turned = [&](Register id, Register of) {
      return formula_[id].prim == Prim::sub && formula_[id].args[1] == of &&
             formula_.integer_in(formula_[id].args[0]);
    };
    if (prim == Prim::min && is_turned(a, b)) std::swap(a, b);
    if (prim == Prim::min && is_turned(b, a)) {
      const std::int64_t last = formula_.integer_in(formula_[b].args[0]).value_or(0);
      return assume(a, 0, last >> 1) ? std::optional(a) : std::nullopt;
    }
    const std::optional<std::int64_t> bound = formula_.integer_in(b);
    if (!bound || *bound < INT32_MIN || *bound > INT32_MAX) return {};
    if ((prim == Prim::max && assume(a, *bound, INT32_MAX)) ||
        (prim == Prim::min && assume(a, INT32_MIN, *bound)) ||
        (prim == Prim::mod && assume(a, 0, *bound - 1))) {
      return a;
    }
    if (prim == Prim::lt && formula_[a].prim == Prim::bitcast && formula_[a].type == Type::u32 &&
        assume(formula_[a].args[0], 0, *bound - 1)) {
      return formula_.add({.type = Type::boolean, .immediate = 1});
    }
    return {};
  }

  Formula& formula_;
  std::vector<Register> indices_;  // what the addresses of arrays follow from
  std::map<Register, Check> checks_;
};

}  // namespace

void add_variants(Formula& formula, const Kernel& kernel, const LoopSet& loops) {
  const Variant general = formula.variants.back();
  std::vector<Variant> simpler = BorderRemover(formula).run(general, kernel);
  if (simpler.empty()) simpler = for_usual_rows(formula, general, loops);
  formula.variants.insert(formula.variants.begin(), simpler.begin(), simpler.end());
}

}  // namespace perch::cpu
