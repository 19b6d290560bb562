#include "planner/chunks/partials.h"

namespace perch {
namespace {

// The last own term, if it counts. Means far from zero would lose the digits they differ in.
Expr shift_for(const Expr& x, const Expr& mask, std::uint8_t axes, const Shape& kept,
               const CutAxis& along, const ChunkPositions& positions) {
  ExprPool& pool = x.pool();
  if (element_count(x.shape()).is(0)) return broadcast_to(cast(number(pool, 0), x.type()), kept);
  std::vector<Expr> last;
  for (std::size_t axis = 0, kept_axis = 0; axis < x.rank(); ++axis) {
    last.push_back((axes >> axis & 1U) != 0 ? number(pool, x.shape()[axis] - 1)
                                            : iota(pool, kept, kept_axis++));
  }
  last[along.axis] = positions.last_own(x.shape()[along.axis], along);
  const Expr is_finite = equal(x - x, 0);
  return remap(where(mask ? mask & is_finite : is_finite, x, 0), last, kept);
}

}  // namespace

std::vector<Expr> parts_of(const ExprNode& merged, const Expr& x, const Expr& mask,
                           const CutAxis& along, const ChunkPositions& positions) {
  if (merged.prim == Prim::compress) return {compress(x, mask)};
  if (merged.prim == Prim::bincount) {
    return {count_bins(mask ? where(mask, x, -1) : x, merged.shape[0].sample())};
  }

  ExprPool& pool = x.pool();
  const Statistic statistic = reduction_of(merged).statistic;
  const std::uint8_t axes = reduction_of(merged).axes;
  const auto reduced = [&](const Expr& values, Statistic as) {
    return reduce(values, {as, axes}, mask);
  };
  if (statistic == Statistic::min || statistic == Statistic::max) return {reduced(x, statistic)};
  if (statistic <= Statistic::prod) {
    return {reduced(is_float(x.type()) ? cast(x, Type::f64) : x, statistic)};
  }

  Shape kept;
  Size terms = 1;
  Size after = 1;  // terms for each position along the cut axis, among the reduced axes after it
  for (int axis = 0; axis < static_cast<int>(x.rank()); ++axis) {
    if ((axes >> axis & 1U) == 0) {
      kept.push_back(x.shape()[axis]);
      continue;
    }
    terms = terms * x.shape()[axis];
    if (axis > along.axis) after = after * x.shape()[axis];
  }
  const Expr count = mask ? reduce(mask, {Statistic::sum, axes})
                          : broadcast_to(cast(number(pool, terms), Type::i64), kept);
  const Expr counts = cast(count, Type::i64);
  if (statistic == Statistic::mean) return {counts, reduced(cast(x, Type::f64), Statistic::sum)};
  if (statistic >= Statistic::argmin) {
    const Expr found = reduced(x, statistic);
    const Size run = x.shape()[along.axis] * after;
    return {counts, reduced(x, statistic == Statistic::argmin ? Statistic::min : Statistic::max),
            apply(Prim::floor_div, {found, run}) * (after * along.extent) + found % run +
                ChunkPositions::start_of(positions.bounds().first, along) * after};
  }
  const Expr wide = cast(x, Type::f64);
  const Expr shift = shift_for(wide, mask, axes, kept, along, positions);
  std::vector<Expr> indices;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if ((axes >> axis & 1U) == 0) indices.push_back(iota(pool, x.shape(), axis));
  }
  const Expr shifted = wide - (kept.empty() ? shift : gather(shift, indices));
  return {counts, shift, reduced(shifted, Statistic::mean), reduced(shifted, Statistic::var)};
}

std::size_t part_count(Statistic statistic) {
  if (statistic == Statistic::mean) return 2;
  if (statistic == Statistic::var || statistic == Statistic::std) return 4;
  return statistic >= Statistic::argmin ? 3 : 1;
}

Statistic merged_statistic(const ExprNode& node) {
  return node.prim == Prim::reduce ? reduction_of(node).statistic : Statistic::sum;
}

}  // namespace perch
