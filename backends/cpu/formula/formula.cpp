#include "backends/cpu/formula/formula.h"

#include <utility>

#include "core/ir/scalar/evaluate.h"

namespace perch::cpu {

std::vector<Register> Variant::roots() const {
  std::vector<Register> all;
  for (const auto& channels : results) all.insert(all.end(), channels.begin(), channels.end());
  for (const Check& check : checks) all.push_back(check.value);
  return all;
}

Register Formula::add(Instruction instruction) {
  auto& [prim, type, args, immediate] = instruction;
  const auto rank = [&](Register id) {
    return code_[id].prim == Prim::constant ? -1 : varies_[id].by_row + 2 * varies_[id].by_column;
  };
  if (info_of(prim).commutes && rank(args[0]) < rank(args[1])) std::swap(args[0], args[1]);
  if (const std::optional<Register> simpler = simplified(instruction)) return *simpler;
  if (const std::optional<Register> settled = settled_by_bounds(instruction)) return *settled;

  const auto [found, is_new] =
      known_.try_emplace({prim, type, args, immediate}, next_id<Register>(code_));
  if (!is_new) return found->second;
  Varies varies{.by_run = prim == Prim::load || prim == row_load};
  if (prim == Prim::coordinate)
    (immediate < grid.row_axes ? varies.by_row : varies.by_column) = true;
  for (const Register arg : args) {
    if (arg == no_register) continue;
    varies.by_row |= varies_[arg].by_row;
    varies.by_column |= varies_[arg].by_column;
    varies.by_run |= varies_[arg].by_run;
  }
  bounds_.push_back(bounds_of(instruction));
  code_.push_back(instruction);
  varies_.push_back(varies);
  return found->second;
}

std::optional<Formula::Bounds> Formula::bounds_of(const Instruction& instruction) const {
  const auto& [prim, type, args, immediate] = instruction;
  if (type != Type::i64) return {};
  const auto among = [](std::initializer_list<double> values) -> std::optional<Bounds> {
    const auto [low, high] = std::minmax(values);
    if (low < -0x1p51 || high > 0x1p51) return {};
    return Bounds{static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)};
  };
  const auto real = [](std::int64_t value) { return static_cast<double>(value); };
  if (prim == Prim::constant) return among({real(from_word<std::int64_t>(immediate))});
  if (prim == Prim::coordinate) return Bounds{0, grid.extents[immediate] - 1};
  if (prim != Prim::add && prim != Prim::sub && prim != Prim::mul) return {};
  const std::optional<Bounds> a = bounds_[args[0]];
  const std::optional<Bounds> b = bounds_[args[1]];
  if (!a || !b) return {};
  if (prim == Prim::add) return among({real(a->low + b->low), real(a->high + b->high)});
  if (prim == Prim::sub) return among({real(a->low - b->high), real(a->high - b->low)});
  return among({real(a->low) * real(b->low), real(a->low) * real(b->high),
                real(a->high) * real(b->low), real(a->high) * real(b->high)});
}

// A border that no position reaches needs no work.
std::optional<Register> Formula::settled_by_bounds(const Instruction& instruction) {
  const Prim prim = instruction.prim;
  const auto [first, second, third] = instruction.args;
  if (!is_elementwise(prim) || second == no_register) return {};
  const std::optional<Bounds> a = bounds_[first];
  const std::optional<Bounds> b = bounds_[second];
  if (!a || !b) return {};
  if (prim == Prim::mod && a->low >= 0 && a->high < b->low) return first;
  const bool is_less = a->high < b->low + (prim == Prim::lt ? 0 : 1);
  if (!is_less && a->low < b->high + (prim == Prim::le ? 1 : 0)) return {};
  if (prim == Prim::lt || prim == Prim::le) return integer(is_less ? 1 : 0, Type::boolean);
  if (prim != Prim::min && prim != Prim::max) return {};
  return is_less == (prim == Prim::min) ? first : second;
}

// A float without the bounds that a cast to [0, highest] would give it anyway.
Register Formula::unclamped(Register id, double highest) const {
  for (; code_[id].prim == Prim::min || code_[id].prim == Prim::max; id = code_[id].args[0]) {
    const Instruction& bound = code_[code_[id].args[1]];
    if (bound.prim != Prim::constant) break;
    const auto value = from_word<double>(convert(bound.immediate, bound.type, Type::f64));
    if (!(code_[id].prim == Prim::min ? value >= highest : value <= 0)) break;
  }
  return id;
}

// Only what gives integers, and so rounds nothing.
std::optional<Register> Formula::simplified(const Instruction& instruction) {
  const Prim prim = instruction.prim;
  const Type type = instruction.type;
  if (prim == Prim::coordinate && grid.extents[instruction.immediate] == 1)
    return add({.type = type});
  if (!is_elementwise(prim)) return {};
  const auto [a, b, c] = three_operands(instruction);
  const std::optional<std::int64_t> first = integer_in(a);
  const std::optional<std::int64_t> second = integer_in(b);
  if (prim == Prim::select && first) return *first != 0 ? b : c;
  if (prim == Prim::cast && code_[a].type == type) return a;
  if (prim == Prim::cast && (type == Type::u8 || type == Type::u16) && is_float(code_[a].type)) {
    const Instruction rounding = code_[a];
    const Register given = rounding.prim == Prim::rint ? rounding.args[0] : a;
    const Register plain = unclamped(given, static_cast<double>(highest_of(type)));
    if (plain == given) return {};
    return cast(
        given == a ? plain : add({Prim::rint, rounding.type, {plain, no_register, no_register}}),
        type);
  }
  if (is_float(type) || !second || prim == Prim::select) return {};
  if (first) {
    return add(
        {.type = type,
         .immediate = evaluate(prim, type, code_[b].type, code_[a].immediate, code_[b].immediate)});
  }
  if (type == Type::boolean) {
    if (prim == Prim::bit_and) return *second != 0 ? a : b;
    if (prim == Prim::bit_or) return *second != 0 ? b : a;
    return {};
  }
  if (prim == Prim::mul && *second == 0) return b;
  if (*second == (prim == Prim::mul ? 1 : 0) &&
      (prim == Prim::mul || prim == Prim::add || prim == Prim::sub)) {
    return a;
  }
  if (type != Type::u64 && ((prim == Prim::max && *second == lowest_of(type)) ||
                            (prim == Prim::min && std::cmp_equal(*second, highest_of(type))))) {
    return a;
  }
  const Instruction inner = code_[a];
  if (prim == Prim::add && inner.prim == Prim::add && integer_in(inner.args[1])) {
    return binary(prim, inner.args[0], binary(prim, inner.args[1], b));
  }
  return {};
}

std::optional<std::int64_t> Formula::integer_in(Register id) const {
  const Instruction& instruction = code_[id];
  if (instruction.prim != Prim::constant || is_float(instruction.type)) return {};
  return from_word<std::int64_t>(convert(instruction.immediate, instruction.type, Type::i64));
}

std::pair<Register, std::int64_t> Formula::without_offset(Register id) const {
  const Instruction& sum = code_[id];
  const std::optional<std::int64_t> offset =
      sum.prim == Prim::add ? integer_in(sum.args[1]) : std::nullopt;
  return {offset ? sum.args[0] : id, offset.value_or(0)};
}

void Formula::rewrite(Variant& variant,
                      const std::function<Register(Register, const Instruction&)>& replace) {
  std::vector<Register> replaced(code_.size());
  for (const Register id : ancestors(variant.roots())) {
    Instruction instruction = code_[id];
    for (Register& arg : instruction.args) arg = arg == no_register ? arg : replaced[arg];
    replaced[id] = replace(id, instruction);
  }
  for (std::vector<Register>& channels : variant.results) {
    for (Register& id : channels) id = replaced[id];
  }
  for (Check& check : variant.checks) check.value = replaced[check.value];
}

std::vector<Register> Formula::ancestors(std::span<const Register> roots) const {
  std::vector<Register> found;
  std::vector<bool> is_found(code_.size());
  const auto include = [&](Register id) {
    if (id == no_register || is_found[id]) return;
    is_found[id] = true;
    found.push_back(id);
  };
  for (const Register root : roots) include(root);
  for (std::size_t done = 0; done < found.size();) {
    for (const Register arg : code_[found[done++]].args) include(arg);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace perch::cpu
