#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

// Maps values to unsigned keys of the same order, with NaN last, and back.
class SortKeys {
 public:
  explicit SortKeys(const Expr& x)
      : type_(x.type()),
        bits_(size_of(type_) == 8 ? Type::u64 : Type::u32),
        float_(size_of(type_) == 8 ? Type::f64 : Type::f32),
        top_(typed(x, 1, bits_) << (8 * size_of(bits_) - 1)) {}

  [[nodiscard]] Expr key_of(const Expr& x) const {
    if (!is_float(type_)) return is_signed_integer(type_) ? cast(x, bits_) ^ top_ : cast(x, bits_);
    const Expr raw = bitcast(cast(x, float_), bits_);
    const Expr flipped = ~raw;
    const Expr key = where(raw < top_, raw | top_, flipped);
    return where(is_nan(x), ~typed(x, 0, bits_), key);
  }

  [[nodiscard]] Expr value_of(const Expr& key) const {
    if (!is_float(type_)) return cast(is_signed_integer(type_) ? key ^ top_ : key, type_);
    const Expr flipped = ~key;
    return cast(bitcast(where(key < top_, flipped, key ^ top_), float_), type_);
  }

 private:
  Type type_;
  Type bits_;
  Type float_;
  Expr top_;
};

Expr sorted(const Call& call) {
  const auto [x, axis] = along_axis(call, call["x"]);
  const std::size_t last = x.rank() - 1;
  const SortKeys keys(x);
  return move_axis(keys.value_of(sort_rows(keys.key_of(move_axis(x, axis, last)))), last, axis);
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

// The axes of `q`, then those of `rows` but the last.
Expr row_quantiles(const Expr& rows, const Expr& q, Between between, bool skips_nan) {
  ExprPool& pool = rows.pool();
  const Type type = is_float(rows.type()) ? common_float({rows, q}) : Type::f64;
  const Size length = rows.shape().back();
  Shape shape = q.shape();
  shape.insert(shape.end(), rows.shape().begin(), rows.shape().end() - 1);
  require_countable(shape);
  if (is_empty(length)) return broadcast_to(typed(rows, not_a_number, type), shape);

  const SortKeys keys(rows);
  const Expr ordered = sort_rows(keys.key_of(rows));
  const auto ranked = [&](const Expr& rank) {
    std::vector<Expr> indices = coordinates(pool, shape);
    indices.erase(indices.begin(), indices.begin() + static_cast<std::ptrdiff_t>(q.rank()));
    indices.push_back(rank);
    return cast(keys.value_of(gather(ordered, indices)), type);
  };
  const auto last_axis = static_cast<std::uint8_t>(1U << (rows.rank() - 1));
  const Expr count = skips_nan && is_float(rows.type())
                         ? reduce(~is_nan(rows), {Statistic::sum, last_axis})
                         : typed(rows, length, Type::i64);
  const Expr highest = maximum(count - 1, 0);
  const Expr share = spread(clamp(cast(q, Type::f64), 0, 1), other_axes({}, q.rank()), shape);
  const Expr position = share * highest;
  const Expr rank = cast(position, Type::i64);
  const Expr below = ranked(rank);
  const Expr above = ranked(minimum(rank + 1, highest));
  const Expr result = between({below, above, position - rank, position * 0x1p-51});
  const Expr has_nan = is_nan(ranked(highest));
  return where((count > 0) & ~has_nan, result, not_a_number);
}

Expr quantiles(const Call& call, const Expr& q, Between between, bool skips_nan) {
  const Expr x = call["x"];
  Axes axes = listed_axes(call, "axis", x.rank());
  const Expr result = row_quantiles(as_rows(x, axes), q, between, skips_nan);
  if (!call.flag("keepdims")) return result;
  for (std::size_t& axis : axes) axis += q.rank();
  return with_unit_axes(result, axes);
}

}  // namespace

void add_sorting(Registry& registry) {
  const OpParameter values = param::input("x", "The values.");
  const OpParameter axis = param::option("axis", "An axis or a list; None is all.", "None");
  const OpParameter keepdims =
      param::option("keepdims", "Whether reduced axes stay, as 1.", "False");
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
                        return quantiles(call, number(call.pool(), 0.5), midway, skips_nan);
                      }});
    for (const int whole : {1, 100}) {
      define(registry,
             {fmt::format("{}{}", prefix, whole == 1 ? "quantile" : "percentile"),
              group::ordering,
              fmt::format("The value below which {} of the elements lie, interpolated linearly{}",
                          whole == 1 ? "the share `q`" : "`q` percent", ending),
              {values, param::uniform("q", "One number, or a list.", "", 0, whole), axis, keepdims},
              [skips_nan, whole](const Call& call) {
                return quantiles(call, call["q"] / whole, on_the_line, skips_nan);
              }});
    }
  }
}

}  // namespace perch::ops
