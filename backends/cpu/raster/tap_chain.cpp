#include "backends/cpu/raster/tap_chain.h"

#include <algorithm>

namespace perch::cpu {
namespace {

// A formula puts a scalar, or else a value of the column alone, last in a product.
class ChainFinder {
 public:
  ChainFinder(const Program& program, const Matcher& matcher, Register root)
      : program_(program),
        matcher_(matcher),
        root_(program[root]),
        is_fused_(root_.prim == Prim::fma || root_.prim == optional_fma),
        weights_vary_(is_fused_ && !matcher.is_uniform(root_.args[1])) {}

  std::optional<TapChain> run(Register sum, const LoopSet& loops) {
    if (!adds_a_tap(sum)) return {};
    chain_.skips_zeros = root_.prim == optional_fma;
    do sum = take_tap(sum);
    while (matcher_.is_used_once(sum) && adds_a_tap(sum));
    if (is_product(sum) && !chain_.skips_zeros) {
      chain_.links.push_back(link_of(sum));
    } else {
      chain_.start = sum;
    }
    std::ranges::reverse(chain_.links);
    choose_loop(loops);
    const bool pays = chain_.skips_zeros || instructions_ >= (is_fused_ ? 2 : 3);
    return pays && chain_.loop != nullptr ? std::optional(chain_) : std::nullopt;
  }

 private:
  [[nodiscard]] bool has_weight(Register id) const {
    const auto [samples, weight, rest] = program_[id].args;
    return !matcher_.is_uniform(samples) && matcher_.is_uniform(weight) != weights_vary_;
  }

  [[nodiscard]] bool is_product(Register id) const {
    return program_[id].prim == Prim::mul && matcher_.is_used_once(id) && has_weight(id);
  }

  [[nodiscard]] bool adds_a_tap(Register id) const {
    const auto& [prim, type, args, immediate] = program_[id];
    if (is_fused_) return prim == root_.prim && has_weight(id);
    return prim == Prim::add || (prim == Prim::sub && !matcher_.is_uniform(args[1]));
  }

  TapChain::Link link_of(Register addend) {
    if (!is_product(addend)) return {addend};
    ++instructions_;
    return {program_[addend].args[0], program_[addend].args[1]};
  }

  // Gives the sum before.
  Register take_tap(Register sum) {
    ++instructions_;
    auto [a, b, c] = program_[sum].args;
    if (is_fused_) {
      chain_.links.push_back({a, b});
      return c;
    }
    const auto goes_on = [&](Register id) { return matcher_.is_used_once(id) && adds_a_tap(id); };
    const bool subtracts = program_[sum].prim == Prim::sub;
    if (!subtracts && (matcher_.is_uniform(b) || (goes_on(b) && !goes_on(a)))) std::swap(a, b);
    chain_.links.push_back(link_of(b));
    chain_.links.back().is_negated = subtracts;
    return a;
  }

  // The loop converts the samples, if nothing else needs them converted.
  void choose_loop(const LoopSet& loops) {
    const TapForm form = !is_fused_           ? TapForm::rounded
                         : !weights_vary_     ? TapForm::fused
                         : chain_.skips_zeros ? TapForm::optional
                                              : TapForm::varying;
    const auto given_type = [&](const TapChain::Link& link) {
      const Instruction& cast = program_[link.samples];
      const bool converts = cast.prim == Prim::cast && matcher_.is_used_once(link.samples);
      return converts ? program_[cast.args[0]].type : cast.type;
    };
    const Type given = given_type(chain_.links.front());
    if (given != root_.type &&
        std::ranges::count(chain_.links, given, given_type) == std::ssize(chain_.links)) {
      chain_.loop = loops.find_tap_loop(root_.type, given, form);
    }
    if (chain_.loop == nullptr) {
      chain_.loop = loops.find_tap_loop(root_.type, root_.type, form);
      return;
    }
    for (TapChain::Link& link : chain_.links) link.samples = program_[link.samples].args[0];
  }

  const Program& program_;
  const Matcher& matcher_;
  const Instruction& root_;
  bool is_fused_;
  bool weights_vary_;
  TapChain chain_;
  int instructions_ = 0;
};

}  // namespace

void find_optional_taps(Formula& formula, Variant& variant) {
  formula.rewrite(variant, [&](Register, const Instruction& choice) {
    if (choice.prim != Prim::select || choice.type != Type::f32) return formula.add(choice);
    const auto is_constant = [&](Register id, float value) {
      return formula[id].prim == Prim::constant && formula[id].immediate == to_word(value);
    };
    const Instruction test = formula[choice.args[0]];
    const Instruction added = formula[choice.args[1]];
    const auto [samples, weight, before] = added.args;
    const Register sum = choice.args[2];
    const bool adds = (added.prim == Prim::fma && before == sum) ||
                      (added.prim == Prim::mul && is_constant(sum, -0.0F));
    const bool is_tap = adds && formula.varies(samples).by_element() && test.prim == Prim::ne &&
                        test.args[0] == weight && is_constant(test.args[1], 0.0F);
    return formula.add(is_tap ? Instruction{optional_fma, choice.type, {samples, weight, sum}}
                              : choice);
  });
}

std::optional<TapChain> find_tap_chain(const Program& program, const Matcher& matcher,
                                       Register root, const LoopSet& loops) {
  if (program[root].type != Type::f32 && program[root].type != Type::f64) return {};
  return ChainFinder(program, matcher, root).run(root, loops);
}

}  // namespace perch::cpu
