#include "ops/resampling/resize_axis.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>

#include "core/ir/loop.h"
#include "ops/support/axes.h"
#include "ops/support/border.h"
#include "ops/support/sizes.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

constexpr std::int64_t most_unrolled_taps = 12;
// A smaller array does not repay a plan for each count of taps.
constexpr std::int64_t least_unrolled_elements = 1 << 18;
// With more taps than these, the pass before is stored. Neighbours share it if they are regular.
constexpr std::int64_t most_fused_taps = 2;
constexpr std::int64_t most_fused_regular_taps = 4;
constexpr std::int64_t longest_period = 4;

// Every `to` results have the same taps, `from` samples further on.
struct Period {
  std::int64_t from;
  std::int64_t to;
};

// One kernel should serve every value of a uniform.
bool may_build_in(const Size& size) { return may_specialize(size) && !is_settable(size); }

std::optional<Period> period_of(ExprPool& pool, const Size& from, const Size& to) {
  if (!may_build_in(from) || !may_build_in(to)) return std::nullopt;
  const std::int64_t common = std::gcd(from.sample(), to.sample());
  const Period period{from.sample() / common, to.sample() / common};
  if (longest_period % period.to != 0) return std::nullopt;
  // No position may be rounded, or the taps would not repeat exactly.
  const auto step = from_word<double>(opencv_step(pool, period.from, period.to).node().immediate);
  const bool is_exact = step * static_cast<double>(period.to) == static_cast<double>(period.from);
  if (!is_exact || !same(from * period.to, to * period.from)) return std::nullopt;
  return period;
}

bool is_unrolled(const Size& count) {
  return count.is_fixed() && count.sample() <= most_unrolled_taps;
}

// `add(sum, k)` for each tap in turn. Adding to -0 changes no bit.
Expr sum_of_taps(ExprPool& pool, const Size& count, Type type, const Shape& shape,
                 const std::function<Expr(const Expr& sum, const Expr& k)>& add) {
  Expr sum = cast(number(pool, -0.0), type);
  if (is_unrolled(count)) {
    for (std::int64_t k = 0; k < count.sample(); ++k) sum = add(sum, number(pool, k));
    return sum;
  }
  const auto round = [&](const std::vector<Expr>& sums, const Expr& k) {
    return LoopStep{{add(sums[0], k)}};
  };
  return loop(number(pool, count), {broadcast_to(sum, shape)}, round)[0];
}

class AxisResizer {
 public:
  AxisResizer(const Expr& x, const ResizeMethod& method, const AxisResize& pass)
      : x_(x),
        pool_(x.pool()),
        pass_(pass),
        from_(x.shape()[pass.axis]),
        period_(period_of(pool_, from_, pass.to)),
        taps_(resize_taps(pool_, method, period_ ? period_->from : from_,
                          period_ ? period_->to : pass.to)),
        shape_(x.shape()) {
    // An extent that follows the input's lets a run be cut into chunks of rows.
    const bool follows_rows = pass.axis == 0 && period_ && period_->to == 1;
    shape_[pass.axis] = follows_rows ? from_ / period_->from : pass.to;
    position_ = iota(pool_, shape_, pass.axis);
    if (period_) from_ = pass.to / period_->to * period_->from;
    if (!taps_.count.is_fixed() && may_build_in(taps_.count) &&
        may_reach(element_count(x.shape()), least_unrolled_elements) &&
        taps_.count.sample() <= most_unrolled_taps) {
      taps_.count = fix(taps_.count);
    }
  }

  Expr run() {
    if (period_ && period_->from == period_->to) return x_;
    const Expr first = period_ ? regular_first() : listed_first();
    if (!taps_.weight) return sample(first);
    const bool repeats = period_ && !taps_.drops_outside && is_unrolled(taps_.count);
    const Expr table = repeats ? Expr() : weight_table();
    return sum_of_taps(pool_, taps_.count, pass_.type, shape_, [&](const Expr& sum, const Expr& k) {
      const Expr weight = repeats ? repeating_weight(k) : gather(table, {k, position_});
      const bool is_known = weight.node().prim == Prim::constant;
      const Expr counts = not_equal(weight, 0);
      if (is_known && counts.node().immediate == 0) return sum;
      const Expr value = cast(sample(first + k), pass_.type);
      const Expr added = sum.rank() == 0 ? value * weight : multiply_add(weight, value, sum);
      // A NaN or an infinity reaches only the results in which it has a share.
      return is_known || pass_.is_finite ? added : where(counts, added, sum);
    });
  }

 private:
  // Results are evenly spaced, so their first taps are `(position * from + shift) // to`.
  Expr regular_first() {
    std::int64_t shift = std::numeric_limits<std::int64_t>::min();
    for (std::int64_t phase = 0; phase < period_->to; ++phase) {
      const auto first =
          from_word<std::int64_t>(taps_.first(number(pool_, phase)).node().immediate);
      shift = std::max(shift, first * period_->to - phase * period_->from);
    }
    return apply(Prim::floor_div, {position_ * period_->from + shift, period_->to});
  }

  Expr listed_first() {
    const Expr table = taps_.first(iota(pool_, {pass_.to}, 0));
    const bool is_short = less(from_ + taps_.count, highest_of(Type::i32));
    return gather(is_short ? cast(table, Type::i32) : table, {position_});
  }

  // As f64, before it is divided by the sum.
  [[nodiscard]] Expr raw_weight(const Expr& position, const Expr& k) const {
    const Expr source = taps_.first(position) + cast(k, Type::i64);
    const Expr weight = taps_.weight(position, source);
    return taps_.drops_outside ? where((source >= 0) & (source < from_), weight, 0) : weight;
  }

  [[nodiscard]] Expr total_weight(const Expr& position) const {
    return sum_of_taps(
        pool_, taps_.count, Type::f64, position.shape(),
        [&](const Expr& sum, const Expr& k) { return sum + raw_weight(position, k); });
  }

  // By tap and position.
  [[nodiscard]] Expr weight_table() const {
    const Shape shape{taps_.count, pass_.to};
    const Expr position = iota(pool_, shape, 1);
    Expr weights = raw_weight(position, iota(pool_, shape, 0));
    if (!taps_.sums_to_one) {
      weights = weights / gather(total_weight(iota(pool_, {pass_.to}, 0)), {position});
    }
    return cast(weights, pass_.type);
  }

  [[nodiscard]] Expr repeating_weight(const Expr& k) const {
    Expr chosen;
    for (std::int64_t phase = 0; phase < period_->to; ++phase) {
      const Expr position = number(pool_, phase);
      const Expr raw = raw_weight(position, k);
      const Expr weight = cast(taps_.sums_to_one ? raw : raw / total_weight(position), pass_.type);
      const bool is_new = chosen && chosen.id() != weight.id();
      chosen = is_new ? where(equal(position_ & (period_->to - 1), phase), weight, chosen) : weight;
    }
    return chosen;
  }

  [[nodiscard]] Expr sample(const Expr& index) const {
    std::vector<Expr> indices = coordinates(pool_, shape_);
    const Size& extent = x_.shape()[pass_.axis];
    const Expr near = as_window(index, extent, Border::inside);
    const bool stays = near && stays_in_period(near);
    indices[pass_.axis] = stays ? near : border_index(index, extent, Border::nearest);
    const bool is_fused =
        !pass_.is_repeated ||
        (taps_.count.is_fixed() &&
         taps_.count.sample() <= (period_ ? most_fused_regular_taps : most_fused_taps));
    return is_fused ? remap(x_, indices, shape_) : gather(x_, indices);
  }

  [[nodiscard]] bool stays_in_period(const Expr& index) const {
    if (index.node().prim != Prim::window) return false;
    const Window window = parts_of_window(pool_, index.node());
    return window.low.sample() >= 0 && window.high.sample() < window.step;
  }

  Expr x_;
  ExprPool& pool_;
  AxisResize pass_;
  Size from_;
  std::optional<Period> period_;
  Taps taps_;
  Shape shape_;
  Expr position_;
};

}  // namespace

Expr resize_axis(const Expr& x, const ResizeMethod& method, const AxisResize& pass) {
  return AxisResizer(x, method, pass).run();
}

}  // namespace perch::ops
