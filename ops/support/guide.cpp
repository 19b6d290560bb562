#include "ops/support/guide.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/ir/loop.h"
#include "ops/support/axes.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

constexpr std::int64_t fewest_entries = 32;  // a plain search of fewer is as quick
constexpr std::int64_t fewest_elements = std::int64_t{1} << 18;
constexpr std::int64_t elements_to_repay_a_cell = 16;
constexpr std::int64_t most_cells = std::int64_t{1} << 20;

// A few for each entry, as long as the guide still fits shared memory beside the curve.
std::int64_t cells_for(std::int64_t entries) {
  constexpr std::int64_t most_staged = 8192;
  const auto even = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(entries)));
  return std::min(4 * even, std::clamp(even, most_staged, most_cells));
}

// Numbers the values from a curve's first entry to its last. Whatever the entries are, a value that
// comes later never has a lower cell, which is all that the search relies on.
//
// The entries are mapped onto [1, 2^octaves], and the leading bits of that f32 are the cell. One
// octave gives even cells, and more suit a curve whose entries crowd at its start.
class GuideCells {
 public:
  GuideCells(const Curve& curve, std::int64_t count)
      : type_(size_of(curve[0].type()) == 8 ? Type::f64 : Type::f32), count_(count) {
    const std::int64_t last = curve.size() - 1;
    const auto at = [&](std::int64_t index) { return cast(curve[index], type_); };
    const Expr start = where(is_finite(at(0)), at(0), at(1));
    const Expr span = where(is_finite(at(last)), at(last), at(last - 1)) - start;
    // In a geometric series, this is the root of the last entry over the first.
    const Expr crowding = span / (at(last / 2) - start) - 1;

    Expr reach = typed(start, 1, type_);
    const auto cell_bits = static_cast<int>(std::countr_zero(static_cast<std::uint64_t>(count)));
    shift_ = typed(start, mantissa_bits - cell_bits, Type::i32);
    for (int octaves = 2; octaves <= most_octaves; octaves *= 2) {
      const Expr needs_them = crowding > std::exp2(octaves / 4.0);
      reach = where(needs_them, std::exp2(octaves) - 1, reach);
      shift_ = shift_ + cast(needs_them, Type::i32);
    }
    const Expr scale = reach / span;
    const Expr is_usable = is_finite(scale) & not_equal(scale, 0);
    start_ = where(is_usable, start, 0);
    scale_ = where(is_usable, scale, where(curve[last] < curve[0], -1, typed(start, 1, type_)));
  }

  // With one before the first entry, one for the last entry, and one after it.
  [[nodiscard]] std::int64_t count() const { return count_ + 3; }

  [[nodiscard]] Expr of(const Expr& x) const {
    const Expr mapped = cast(multiply_add(cast(x, type_) - start_, scale_, 1), Type::f32);
    const Expr nan_last = apply(Prim::fmin, {mapped, std::exp2(most_octaves + 1)});
    const Expr before_first = (bitcast(typed(x, 1, Type::f32), Type::i32) >> shift_) - 1;
    return clamp((bitcast(nan_last, Type::i32) >> shift_) - before_first, 0, count() - 1);
  }

 private:
  static constexpr int mantissa_bits = 23;
  static constexpr int most_octaves = 32;

  Type type_;
  std::int64_t count_;
  Expr start_;
  Expr scale_;
  Expr shift_;
};

bool repays_a_guide(const Curve& curve, const Expr& x) {
  const Expr& table = curve.table();
  if (table.rank() != 1 || !table.is_uniform() || table.node().in_loop() ||
      !curve.length().is_fixed() || curve.size() < fewest_entries) {
    return false;
  }
  const std::int64_t to_repay = elements_to_repay_a_cell * cells_for(curve.size());
  return may_reach(element_count(x.shape()), std::max(fewest_elements, to_repay));
}

}  // namespace

Expr count_passed(const Curve& curve, const Expr& x, const std::function<Expr(const Expr&)>& test) {
  if (!repays_a_guide(curve, x)) return count_leading(curve, test);
  ExprPool& pool = x.pool();
  const GuideCells cells(curve, cells_for(curve.size()));
  const Expr each_cell = cast(iota(pool, {cells.count() + 1}, 0), Type::i32);
  const Expr guide =
      count_leading(curve, [&](const Expr& entry) { return cells.of(entry) < each_cell; });

  // Entries of earlier cells pass, and those of later cells fail.
  const Expr cell = cells.of(x);
  const auto halve = [&](const std::vector<Expr>& range, const Expr&) -> LoopStep {
    const Expr& passed = range[0];
    const Expr& end = range[1];
    // A CPU also computes this for elements that have left the loop, so it must stay in range.
    const Expr middle = maximum(passed + end - 1, 0) >> 1;
    const Expr passes = test(curve[middle]);
    return {{where(passes, middle + 1, passed), where(passes, end, middle)}, end <= passed};
  };
  const auto rounds = std::bit_width(static_cast<std::uint64_t>(curve.size()));
  return loop(number(pool, rounds), {gather(guide, {cell}), gather(guide, {cell + 1})}, halve)[0];
}

}  // namespace perch::ops
