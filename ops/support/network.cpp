#include "ops/support/network.h"

#include <algorithm>
#include <utility>

namespace perch::ops {

std::vector<Expr> slices_along(const Expr& x, const Axes& axes) {
  Axes rising = axes;
  std::ranges::sort(rising);
  std::vector<Expr> slices{x};
  for (std::size_t gone = 0; gone < rising.size(); ++gone) {
    const std::int64_t extent = fix(x.shape()[rising[gone]]);
    for (const Expr& slice : std::exchange(slices, {})) {
      for (std::int64_t at = 0; at < extent; ++at) {
        slices.push_back(pick(slice, rising[gone] - gone, at));
      }
    }
  }
  return slices;
}

// Batcher's odd-even merge sort, without the comparisons that reach past the end.
std::vector<Expr> sorted_by_network(std::vector<Expr> values) {
  const std::size_t count = values.size();
  for (std::size_t run = 1; run < count; run *= 2) {
    for (std::size_t apart = run; apart > 0; apart /= 2) {
      for (std::size_t low = 0, high = apart; high < count; ++low, ++high) {
        const bool in_one_merge = low / (2 * run) == high / (2 * run);
        if (!in_one_merge || (((low & apart) == 0) != (apart == run))) continue;
        const Expr lesser = minimum(values[low], values[high]);
        values[high] = maximum(values[low], values[high]);
        values[low] = lesser;
      }
    }
  }
  return values;
}

Expr one_of(std::vector<Expr> values, const Expr& index) {
  const Expr narrow_index = cast(index, Type::i32);
  for (std::int32_t bit = 1; values.size() > 1; bit *= 2) {
    const Expr is_odd = not_equal(narrow_index & bit, 0);
    const std::vector<Expr> pairs = std::exchange(values, {});
    for (std::size_t at = 0; at < pairs.size(); at += 2) {
      values.push_back(at + 1 < pairs.size() ? where(is_odd, pairs[at + 1], pairs[at]) : pairs[at]);
    }
  }
  return values[0];
}

}  // namespace perch::ops
