#include "ops/arrays/philox.h"

namespace perch::ops {
namespace {

constexpr std::uint32_t philox_rounds = 10;
constexpr std::uint32_t multipliers[] = {0xD2511F53, 0xCD9E8D57};
constexpr std::uint32_t key_steps[] = {0x9E3779B9, 0xBB67AE85};

Expr low_half(const Expr& x) { return cast(x, Type::u32); }
Expr high_half(const Expr& x) { return cast(x >> 32, Type::u32); }

}  // namespace

std::array<Expr, 4> philox(const Expr& low, const Expr& high, const Expr& key) {
  std::array words{low_half(low), high_half(low), low_half(high), high_half(high)};
  const std::array keys{low_half(key), high_half(key)};
  for (std::uint32_t round = 0; round < philox_rounds; ++round) {
    const std::array before = words;
    for (const std::size_t pair : {0, 1}) {
      const Expr& factor = before[2 - 2 * pair];
      const std::uint32_t multiplier = multipliers[1 - pair];
      const Expr mixed = high_half(cast(factor, Type::u64) * multiplier) ^ before[2 * pair + 1];
      words[2 * pair] = mixed ^ (keys[pair] + round * key_steps[pair]);
      words[2 * pair + 1] = factor * multiplier;
    }
  }
  return words;
}

}  // namespace perch::ops
