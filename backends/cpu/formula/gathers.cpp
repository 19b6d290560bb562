#include "backends/cpu/formula/gathers.h"

#include <algorithm>
#include <cstdlib>
#include <set>

namespace perch::cpu {
namespace {

constexpr int deepest_sum = 8;
constexpr std::int64_t word_bytes = 4;
// Neither an address, in bytes, nor its constant comes near the end of an i32.
constexpr std::int64_t most_bytes = 1 << 29;

// An address as multiples of values. It wraps, as an i32 does, and is right in the end.
class Sum {
 public:
  explicit Sum(Formula& formula) : formula_(formula) {}

  // False if it would have to narrow a value in each element.
  bool add(Register id, std::uint32_t factor, int depth = 0) {
    const auto& [prim, type, args, immediate] = formula_[id];
    if (const std::optional<std::int64_t> known = formula_.integer_in(id)) {
      constant_ += factor * static_cast<std::uint32_t>(*known);
      return true;
    }
    const bool varies = formula_.varies(id).by_element();
    if (varies && depth < deepest_sum && (type == Type::i32 || type == Type::i64)) {
      if (prim == Prim::add)
        return add(args[0], factor, depth + 1) && add(args[1], factor, depth + 1);
      if (prim == Prim::cast && is_integer(formula_[args[0]].type))
        return add(args[0], factor, depth + 1);
      if (const auto by = prim == Prim::mul ? formula_.integer_in(args[1]) : std::nullopt)
        return add(args[0], factor * static_cast<std::uint32_t>(*by), depth + 1);
    }
    terms_.emplace_back(id, factor);
    return !varies || size_of(type) <= 4;
  }

  Register in_i32(Register otherwise) {
    const auto constant = static_cast<std::int32_t>(constant_);
    if (constant <= -most_bytes || constant >= most_bytes) return otherwise;
    Register sum = formula_.integer(0, Type::i32);
    for (const auto& [id, factor] : terms_) {
      const Register term = formula_.binary(Prim::mul, formula_.cast(id, Type::i32),
                                            formula_.integer(factor, Type::i32));
      sum = formula_.binary(Prim::add, sum, term);
    }
    return formula_.binary(Prim::add, sum, formula_.integer(constant, Type::i32));
  }

 private:
  Formula& formula_;
  std::vector<std::pair<Register, std::uint32_t>> terms_;
  std::uint32_t constant_ = 0;
};

class GatherSimplifier {
 public:
  GatherSimplifier(Formula& formula, const Binding& binding)
      : formula_(formula), binding_(binding) {}

  void run(Variant& variant) {
    formula_.rewrite(variant, [&](Register id, Instruction load) {
      if (!is_short_gather(id)) return formula_.add(load);
      if (Sum sum(formula_); sum.add(load.args[0], 1)) load.args[0] = sum.in_i32(load.args[0]);
      const auto [base, offset] = formula_.without_offset(load.args[0]);
      offsets_[{load.immediate, base}].insert(offset);
      return formula_.add(load);
    });
    formula_.rewrite(variant, [&](Register id, const Instruction& load) {
      const bool may_share = is_short_gather(id) && is_integer(load.type) &&
                             size_of(load.type) < word_bytes &&
                             formula_[load.args[0]].type == Type::i32;
      return may_share ? from_word_load(load) : formula_.add(load);
    });
  }

 private:
  [[nodiscard]] bool is_short_gather(Register id) const {
    return formula_[id].prim == Prim::load && formula_.varies(id).by_element() &&
           binding_.is_within(static_cast<std::int32_t>(formula_[id].immediate), most_bytes);
  }

  // A word holds nothing that the kernel does not read.
  Register from_word_load(const Instruction& load) {
    const auto [base, offset] = formula_.without_offset(load.args[0]);
    const std::set<std::int64_t>& offsets = offsets_[{load.immediate, base}];
    std::int64_t first = offset;
    std::int64_t end = offset + 1;
    while (offsets.contains(first - 1)) --first;
    while (offsets.contains(end)) ++end;
    // An address that is only widened needs no pass, and is likely to be for a small table.
    if (end - first == 1 || formula_[base].prim == Prim::cast) return formula_.add(load);
    const auto bytes = static_cast<std::int64_t>(size_of(load.type));
    const std::int64_t count = (end - first) * bytes >= word_bytes ? word_bytes / bytes : 2;
    const std::int64_t start = std::min(offset - (offset - first) % count, end - count);
    const Register address = formula_.binary(
        Prim::add, formula_.binary(Prim::mul, base, formula_.integer(bytes, Type::i32)),
        formula_.integer(start * bytes, Type::i32));
    const Register word = formula_.add({word_load,
                                        Type::u32,
                                        {address, formula_.integer(count * bytes), no_register},
                                        load.immediate});
    const Register shift = formula_.integer((offset - start) * bytes * 8, Type::u32);
    return formula_.cast(formula_.binary(Prim::shr, word, shift), load.type);
  }

  Formula& formula_;
  const Binding& binding_;
  std::map<std::pair<Word, Register>, std::set<std::int64_t>> offsets_;  // by operand and the rest
};

}  // namespace

void simplify_gathers(Formula& formula, Variant& variant, const Binding& binding) {
  GatherSimplifier(formula, binding).run(variant);
}

}  // namespace perch::cpu
