#include "ops/arrays/quantile_methods.h"
#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/median.h"
#include "ops/support/network.h"
#include "ops/support/radix_select.h"
#include "ops/support/sort_keys.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

// Each element of a result runs a whole network, so that suits only a few results for each row.
constexpr std::int64_t longest_sorted_by_network = 4;
constexpr std::int64_t longest_ranked_by_network = 32;
constexpr std::int64_t most_quantiles_unsorted = 8;
constexpr std::int64_t shortest_counted = std::int64_t{1} << 18;
// A GPU sorts shorter rows in one pass. Longer ones take several, and keys that a kernel made.
constexpr std::int64_t shortest_sorted_by_digits = 4097;
// Selection gives a row one block, so it needs enough rows to fill a GPU.
constexpr std::int64_t least_rows_a_selection = 8;

Shape extents_of(const Expr& x, const Axes& axes) {
  Shape extents;
  for (const std::size_t axis : axes) extents.push_back(x.shape()[axis]);
  return extents;
}

// Whether `axes` hold from 1 to `most` elements, and a plan may fix how many.
bool has_few(const Expr& x, const Axes& axes, std::int64_t most) {
  const Size count = element_count(extents_of(x, axes));
  return may_specialize(count) && !less(most, count) && !is_empty(count);
}

// One row alone does not repay a new plan for each of its lengths.
bool suits_network(const Expr& x, const Axes& axes, std::int64_t longest) {
  return (axes.size() < x.rank() || element_count(x.shape()).is_fixed()) &&
         has_few(x, axes, longest);
}

bool sorts_as_it_is(const Expr& rows, const SortKeys& keys) {
  return keys.is_wide() && !may_reach(rows.shape().back(), shortest_sorted_by_digits);
}

Expr sorted(const Call& call) {
  const auto [x, axis] = along_axis(call, call["x"]);
  const SortKeys keys(x.type());
  if (suits_network(x, {axis}, longest_sorted_by_network)) {
    return keys.value_of(
        stack(sorted_by_network(slices_along(keys.plain_key_of(x), {axis})), axis));
  }
  const std::size_t last = x.rank() - 1;
  const Expr rows = move_axis(x, axis, last);
  if (sorts_as_it_is(rows, keys)) return move_axis(sort_rows(rows), last, axis);
  const Expr ordered = sort_rows(cast(keys.plain_key_of(rows), keys.wide_type()));
  return move_axis(keys.value_of(ordered), last, axis);
}

// `x` with `axes` merged into one last axis.
Expr as_rows(const Expr& x, const Axes& axes) {
  Axes order = other_axes(axes, x.rank());
  Shape shape;
  for (const std::size_t axis : order) shape.push_back(x.shape()[axis]);
  Size length = 1;
  for (const std::size_t axis : other_axes(order, x.rank())) {
    order.push_back(axis);
    length = length * x.shape()[axis];
  }
  shape.push_back(length);
  return axes.size() == 1 ? permute(x, order) : reshape(permute(x, order), shape);
}

// Two neighbours in order, and a position between them.
struct Interval {
  Expr below;
  Expr above;
  Expr fraction;  // f64, from 0 up to but not 1
  Expr slack;     // how far rounding may have moved the fraction
};
using Between = Expr (*)(const Interval&);

// From the nearer end, as NumPy's quantile does.
Expr on_the_line(const Interval& interval) {
  const auto& [below, above, exact, slack] = interval;
  const Expr fraction = cast(exact, below.type());
  const Expr rise = above - below;
  const Expr from_above = above - rise * (1 - fraction);
  const Expr from_below = below + rise * fraction;
  const Expr usual = where(fraction < 0.5, from_below, from_above);
  // The 7th percentile of 101 values is at 7.000000000000001, and must not see an infinity at 8.
  const Expr between = mix(below, above, fraction);
  const Expr far_apart = where(exact <= slack, below, where(exact >= 1 - slack, above, between));
  return where(is_finite(rise), usual, far_apart);
}

Expr midway(const Interval& interval) {
  const Expr sum = interval.below + interval.above;
  const Expr halves = interval.below / 2 + interval.above / 2;
  const Expr mean = where(is_finite(sum), sum / 2, halves);
  return where(interval.fraction > 0, mean, interval.below);
}

// Where the share `share` of `count` sorted elements ends.
struct Position {
  Position(const Expr& share, const Expr& count, const QuantileMethod& method)
      : highest(maximum(count - 1, 0)), exact(method.rank(share, highest + 1)) {
    if (&method != &linear_quantiles()) exact = clamp(exact, 0, highest);
    ranks.below = cast(exact, Type::i64);
    ranks.above = minimum(ranks.below + 1, highest);
  }

  Expr highest;
  Expr exact;
  Neighbours ranks;
};

// The quantiles of `x` over `axes`, whose shape has the axes of `q` and then the other axes of `x`.
class Quantiles {
 public:
  Quantiles(const Expr& x, const Axes& axes, const Expr& q, const QuantileMethod& method,
            Between between, bool skips_nan)
      : x_(x),
        axes_(axes),
        kept_(other_axes(axes, x.rank())),
        shares_(clamp(cast(q, Type::f64), 0, 1)),
        method_(method),
        between_(between),
        skips_nan_(skips_nan && is_float(x.type())),
        type_(is_float(x.type()) ? common_float({x, q}) : Type::f64),
        length_(element_count(extents_of(x, axes))),
        shape_(q.shape()),
        keys_(x.type()) {
    if (method.is_whole) type_ = is_float(x.type()) ? float_for(x.type()) : x.type();
    for (const Size& extent : extents_of(x, kept_)) shape_.push_back(extent);
    require_countable(shape_);
  }

  [[nodiscard]] Expr result() const {
    if (is_empty(length_)) return broadcast_to(typed(x_, not_a_number, type_), shape_);
    const Size wanted = element_count(shares_.shape());
    if (!wanted.is_fixed() || wanted.is(0) || wanted.sample() > most_quantiles_unsorted) {
      return by_sorting();
    }
    if (suits_network(x_, axes_, longest_ranked_by_network)) return by_network();
    const bool suits_counting = may_reach(length_, shortest_counted) &&
                                has_few(x_, kept_, most_quantiles_unsorted / wanted.sample());
    if (suits_counting) return by_counting();
    const bool suits_selection =
        may_reach(length_, shortest_sorted_by_digits) &&
        may_reach(element_count(extents_of(x_, kept_)), least_rows_a_selection * wanted.sample());
    return suits_selection ? by_selection() : by_sorting();
  }

 private:
  [[nodiscard]] Expr all_shares() const {
    return spread(shares_, other_axes({}, shares_.rank()), shape_);
  }

  [[nodiscard]] Expr value_at(const Position& position, const Neighbours& found,
                              const Expr& is_defined) const {
    if (method_.is_whole) {
      const Expr value = broadcast_to(
          cast(found.below, type_), broadcast_shapes(found.below.shape(), position.exact.shape()));
      return is_float(type_) ? where(is_defined, value, not_a_number) : value;
    }
    const Expr value = between_({cast(found.below, type_), cast(found.above, type_),
                                 position.exact - position.ranks.below, position.exact * 0x1p-51});
    return where(is_defined, value, not_a_number);
  }

  // For each result, the element at `position` in its own one of `rows`.
  [[nodiscard]] Expr from_rows(const Expr& rows, const Expr& position) const {
    std::vector<Expr> indices = coordinates(x_.pool(), shape_);
    indices.erase(indices.begin(), indices.begin() + static_cast<std::ptrdiff_t>(shares_.rank()));
    indices.push_back(position);
    return gather(rows, indices);
  }

  [[nodiscard]] Expr numbers_in(const Expr& rows) const {
    return reduce(~is_nan(rows), {Statistic::sum, static_cast<std::uint8_t>(1U << kept_.size())});
  }

  [[nodiscard]] Expr by_selection() const {
    const Expr rows = as_rows(x_, axes_);
    const Expr length = typed(x_, length_, Type::i64);
    const Expr numbers = is_float(x_.type()) ? numbers_in(rows) : length;
    const Expr count = skips_nan_ ? numbers : length;

    // Each row has a pair of ranks for each share.
    const Expr shares = flatten(shares_);
    Shape slots = rows.shape();
    slots.back() = shares.shape()[0] * 2;
    const Expr slot = iota(x_.pool(), {slots.back()}, 0);
    const Neighbours pair =
        Position(gather(shares, {slot >> 1}), with_unit_axes(count, {count.rank()}), method_).ranks;
    const Expr ranks = broadcast_to(where((slot & 1) > 0, pair.above, pair.below), slots);
    const Expr found =
        keys_.is_wide()
            ? ranked_in_rows(rows, ranks)
            : keys_.value_of(ranked_in_rows(cast(keys_.key_of(rows), keys_.wide_type()), ranks));

    const Expr share = reshape(iota(x_.pool(), shares.shape(), 0), shares_.shape());
    const Expr first = spread(share, other_axes({}, shares_.rank()), shape_) * 2;
    return value_at(Position(all_shares(), count, method_),
                    {from_rows(found, first), from_rows(found, first + 1)},
                    (count > 0) & equal(count, numbers));
  }

  [[nodiscard]] Expr by_sorting() const {
    const Expr rows = as_rows(x_, axes_);
    const bool as_it_is = sorts_as_it_is(rows, keys_);
    const Expr ordered = sort_rows(as_it_is ? rows : cast(keys_.key_of(rows), keys_.wide_type()));
    const auto ranked = [&](const Expr& rank) {
      const Expr found = from_rows(ordered, rank);
      return as_it_is ? found : keys_.value_of(found);
    };
    const Expr count = skips_nan_ ? numbers_in(rows) : typed(x_, length_, Type::i64);
    const Position position(all_shares(), count, method_);
    return value_at(position, {ranked(position.ranks.below), ranked(position.ranks.above)},
                    (count > 0) & ~is_nan(ranked(position.highest)));
  }

  [[nodiscard]] Expr by_network() const {
    // Keys put NaN last, and a GPU compares them much faster than f64.
    const bool by_keys = skips_nan_ || x_.type() == Type::f64;
    const std::vector<Expr> slices = slices_along(by_keys ? keys_.key_of(x_) : x_, axes_);
    Expr count = typed(x_, skips_nan_ ? 0 : slices.size(), Type::i32);
    if (skips_nan_) {
      for (const Expr& key : slices) count = count + keys_.is_number(key);
    }
    const std::vector<Expr> ordered = sorted_by_network(slices);
    const auto ranked = [&](const Expr& rank) {
      const Expr found = one_of(ordered, rank);
      return by_keys ? keys_.value_of(found) : found;
    };
    const Position position(all_shares(), count, method_);
    const Neighbours found{ranked(position.ranks.below), ranked(position.ranks.above)};
    return value_at(
        position, found,
        by_keys && !skips_nan_ ? keys_.is_number(ordered.back()) : ~is_nan(found.below));
  }

  [[nodiscard]] Expr by_counting() const {
    const std::vector<Expr> rows = slices_along(x_, kept_);
    const std::vector<Expr> shares = slices_along(shares_, other_axes({}, shares_.rank()));
    std::vector<Expr> values(shares.size() * rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const RadixSelect select(rows[row], std::ssize(rows), std::ssize(shares));
      const Expr count = skips_nan_ ? select.numbers() : typed(x_, length_, Type::i64);
      const Expr is_defined = (count > 0) & equal(count, select.numbers());
      for (std::size_t share = 0; share < shares.size(); ++share) {
        const Position position(shares[share], count, method_);
        values[share * rows.size() + row] =
            value_at(position, select.find(position.ranks), is_defined);
      }
    }
    return shape_.empty() ? values[0] : reshape(stack(values, 0), shape_);
  }

  Expr x_;
  Axes axes_;
  Axes kept_;
  Expr shares_;
  const QuantileMethod& method_;
  Between between_;
  bool skips_nan_;
  Type type_;
  Size length_;
  Shape shape_;
  SortKeys keys_;
};

Expr quantiles(const Call& call, const Expr& q, const QuantileMethod& method, Between between,
               bool skips_nan) {
  const Expr x = call["x"];
  Axes axes = listed_axes(call, "axis", x.rank());
  const Expr result = Quantiles(x, axes, q, method, between, skips_nan).result();
  if (!call.flag("keepdims")) return result;
  for (std::size_t& axis : axes) axis += q.rank();
  return with_unit_axes(result, axes);
}

}  // namespace

Expr median_along(const Expr& x, std::size_t axis) {
  return Quantiles(x, {axis}, number(x.pool(), 0.5), linear_quantiles(), midway, false).result();
}

void add_sorting(Registry& registry) {
  const OpParameter values = param::input("x", "The values.");
  const OpParameter axis = param::option("axis", "An axis or a list; None is all.", "None");
  const OpParameter keepdims =
      param::option("keepdims", "Whether reduced axes stay, as 1.", "False");
  const OpParameter method =
      param::option("method",
                    "Any of NumPy's, such as `'lower'`, `'nearest'` or `'hazen'`. One that picks "
                    "an element keeps an integer's type.",
                    "'linear'");
  define(registry, {"sort",
                    group::ordering,
                    "The elements in rising order, with NaN last.",
                    {values, param::option("axis", "The axis; None flattens `x` first.", "-1")},
                    sorted});

  for (const bool skips_nan : {false, true}) {
    const char* prefix = skips_nan ? "nan" : "";
    const char* ending =
        skips_nan ? ", skipping NaN." : ". It is NaN if any element is, or if there is none.";
    define(registry, {fmt::format("{}median", prefix),
                      group::ordering,
                      fmt::format("The middle element, or the mean of the middle two{}", ending),
                      {values, axis, keepdims},
                      [skips_nan](const Call& call) {
                        return quantiles(call, number(call.pool(), 0.5), linear_quantiles(), midway,
                                         skips_nan);
                      }});
    for (const int whole : {1, 100}) {
      define(registry, {fmt::format("{}{}", prefix, whole == 1 ? "quantile" : "percentile"),
                        group::ordering,
                        fmt::format("The value below which {} of the elements lie{}",
                                    whole == 1 ? "the share `q`" : "`q` percent", ending),
                        {values, param::uniform("q", "One number, or a list.", "", 0, whole), axis,
                         keepdims, method},
                        [skips_nan, whole](const Call& call) {
                          return quantiles(call, call["q"] / whole, quantile_method(call),
                                           on_the_line, skips_nan);
                        }});
    }
  }
}

}  // namespace perch::ops
