#pragma once
#include <optional>
#include <vector>

#include "backends/cpu/compile/matcher.h"
#include "backends/cpu/formula/formula.h"

namespace perch::cpu {

// Float additions that each add one product to the sum before.
struct TapChain {
  struct Link {
    Register samples = no_register;
    Register weight = no_register;  // 1 if there is none
    bool is_negated = false;
  };

  Register start = no_register;  // -0 if there is none, which changes no sum
  std::vector<Link> links;       // first to last
  TapLoop loop = nullptr;
  bool skips_zeros = false;  // whether its links are `optional_fma`s
};

// Makes an `optional_fma` of each `weight != 0 ? fma(samples, weight, sum) : sum`.
void find_optional_taps(Formula& formula, Variant& variant);

// The chain that ends at `root`, if that is an `optional_fma` or the chain beats the idioms.
[[nodiscard]] std::optional<TapChain> find_tap_chain(const Program& program, const Matcher& matcher,
                                                     Register root, const LoopSet& loops);

}  // namespace perch::cpu
