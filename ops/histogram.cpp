#include <algorithm>
#include <cmath>

#include "ops/arrays/groups.h"
#include "ops/support/axes.h"
#include "ops/support/curve.h"
#include "ops/support/declare.h"
#include "ops/support/guide.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

constexpr std::int64_t most_bins = std::int64_t{1} << 24;
constexpr std::int64_t most_bins_estimated_in_f32 = std::int64_t{1} << 19;

Expr over_all(const Expr& x, Statistic statistic, const Expr& mask = {}) {
  return reduce(x, {statistic, static_cast<std::uint8_t>((1U << x.rank()) - 1)}, mask);
}

// Equal bins, with the very edges that NumPy's histogram makes.
struct EvenBins {
  std::int64_t count = 0;
  Expr lo;  // f64
  Expr hi;
  Expr edges;
  Expr shrink;  // 1; or 0.5 for a range too wide to subtract its ends
};

// The call's `lo` or `hi`, given so or as NumPy's pair. No expression if it is left to the data.
Expr given_edge(const Call& call, std::string_view name) {
  const Argument& third = call.argument("lo");
  const bool has_range = call.has("range");
  if (has_range || third.kind == Argument::Kind::list) {
    const std::string_view pair = has_range ? "range" : "lo";
    if (call.has("hi") || (has_range && call.has("lo")))
      fail("give a range, or lo and hi, not both");
    const Expr ends = call[pair];
    if (ends.rank() != 1 || !same(ends.shape()[0], 2))
      call.refuse(pair, "must be a pair, (lo, hi)");
    const Argument& given = call.argument(pair);
    const int end = name == "hi" ? 1 : 0;
    if (given.kind == Argument::Kind::list) return given.items[end].expr;
    return {call.pool(), pick(ends, 0, end).id(), ends.untyped()};
  }
  if (!call.has(name)) return {};
  if (call[name].rank() != 0) fail_shape(fmt::format("{} must be one number", quote(name)));
  return call[name];
}

bool has_edges(const Call& call) { return call.has("lo") || call.has("hi") || call.has("range"); }

EvenBins even_bins(const Call& call, const Expr& x) {
  const std::int64_t count = call.integer("bins");
  if (count < 1 || count > most_bins) {
    fail(fmt::format("\"bins\" must be from 1 to {}, not {}", most_bins, count));
  }
  const bool of_floats = is_float(x.type());
  const auto bound = [&](const char* name, Statistic otherwise) {
    const Expr edge = given_edge(call, name);
    return edge ? edge : over_all(x, otherwise, of_floats ? is_finite(x) : Expr());
  };
  Expr lo = bound("lo", Statistic::min);
  Expr hi = bound("hi", Statistic::max);
  const Type spaced_in = is_float(common_type({lo, hi})) ? common_float({lo, hi}) : Type::f64;
  const Type edge_type = of_floats ? common_float({x, lo, hi}) : Type::f64;
  lo = cast(lo, spaced_in);
  hi = cast(hi, spaced_in);

  const Expr is_valid = (lo <= hi) & is_finite(lo) & is_finite(hi);
  require(is_valid, "a histogram's range must be finite, with lo no higher than hi");
  if (!is_valid.is_uniform()) {
    // With no data the range is 0 to 1. Any other bad range becomes NaN, which counts nothing.
    lo = where(is_valid, lo, has_edges(call) ? not_a_number : 0.0);
    hi = where(is_valid, hi, 1);
  }
  const Expr margin = where(equal(lo, hi), typed(x, 0.5, spaced_in), 0);
  lo = lo - margin;
  hi = hi + margin;

  const Expr k = iota(x.pool(), {count + 1}, 0);
  const Expr span = cast(hi, edge_type) - cast(lo, edge_type);
  const Expr shrink = where(is_finite(hi - lo) & is_finite(span), 1, typed(x, 0.5, Type::f32));
  const Expr step = (hi * shrink - lo * shrink) / count;
  const Expr spaced = (cast(k, spaced_in) * step + lo * shrink) / shrink;
  const Expr edges = cast(where(k < count, spaced, hi), edge_type);
  const Expr starts = narrow(edges, 0, 0, count);
  require(starts < narrow(edges, 0, 1, count),
          fmt::format("the histogram's range is too narrow for {} bins in {}", count, edge_type));
  return {count, cast(lo, Type::f64), cast(hi, Type::f64), edges, shrink};
}

// Where the edges are multiples of one power of two, scaling is exact and finds the bin by itself.
Expr bin_by_scaling(const Expr& x, const EvenBins& bins) {
  if (bins.lo.node().prim != Prim::constant || bins.hi.node().prim != Prim::constant) return {};
  const auto lo = from_word<double>(bins.lo.node().immediate);
  const auto hi = from_word<double>(bins.hi.node().immediate);
  const double scale = static_cast<double>(bins.count) / (hi - lo);
  const double first = lo * scale;
  const double last = first + static_cast<double>(bins.count - 1);
  int exponent = 0;
  // Scaling down would round the tiniest negative floats to zero.
  const bool keeps_sign = scale >= 1 || lo >= 0 || !is_float(x.type());
  if (std::frexp(scale, &exponent) != 0.5 || std::abs(exponent) > 64 || !keeps_sign ||
      first != std::floor(first) || hi * scale != last + 1 || std::max(-first, last) >= most_bins) {
    return {};
  }
  const Expr value = cast(x, float_for(x.type()));
  const Expr position = apply(Prim::fmin, {value * scale, last});
  const Expr bin = cast(lo >= 0 ? position : apply(Prim::floor, {position}), Type::i32) -
                   static_cast<std::int64_t>(first);
  return where((value >= lo) & (value <= hi), bin, -1);
}

// Arithmetic finds the nearest edge, and one lookup tells which side of it the value is on.
Expr even_bin(const Expr& x, const EvenBins& bins) {
  if (const Expr bin = bin_by_scaling(x, bins)) return bin;
  // The last bin holds its right edge, so the bin past it starts just above.
  const Expr k = iota(x.pool(), {bins.count + 1}, 0);
  Expr starts = where(k < bins.count, bins.edges, next_up(bins.edges));
  // A small integer passes an edge when it reaches its ceiling, and f32 holds both exactly.
  if (!is_float(x.type()) && size_of(x.type()) <= 2) {
    starts = cast(apply(Prim::ceil, {starts}), Type::f32);
  }
  const Type type = bins.count > most_bins_estimated_in_f32 ? Type::f64 : starts.type();
  const Expr lo = bins.lo * bins.shrink;
  const Expr scale = bins.count / (bins.hi * bins.shrink - lo);
  const Expr origin = cast(lo, type);
  const Expr offset = cast(multiply_add(cast(origin, Type::f64) - lo, scale, 0.5), type);
  const Expr shifted = cast(x, type) * bins.shrink - origin;
  const Expr estimate = multiply_add(shifted, cast(scale, type), offset);
  const Expr nearest = clamp(cast(estimate, Type::i32), 0, bins.count);
  const Expr is_past = gather(starts, {nearest}) <= cast(x, starts.type());
  return where(is_past, nearest, nearest - 1);
}

Expr weights_of(const Call& call) {
  const Expr weights = call["weights"];
  const Shape shape = call["x"].shape();
  if (weights.rank() != 0 && !same(weights.shape(), shape)) {
    fail_shape(fmt::format("weights of shape {} must have the shape of the values, {}",
                           sample_of(weights.shape()), sample_of(shape)));
  }
  return weights;
}

Expr totals_in(const Call& call, const Groups& groups) {
  if (!call.has("weights")) return groups.counts();
  const Expr weights = weights_of(call);
  const Expr sums = groups.sums(weights);
  return call.flag("density") ? sums : cast(sums, result_type(Statistic::sum, weights.type()));
}

Expr as_density(const Expr& totals, const Expr& edges) {
  const Size bins = totals.shape()[0];
  const Expr ends = is_float(edges.type()) ? edges : cast(edges, Type::f64);
  const Expr widths = cast(narrow(ends, 0, 1, bins) - narrow(ends, 0, 0, bins), Type::f64);
  return cast(totals, Type::f64) / widths / over_all(totals, Statistic::sum);
}

Expr count_even(const Call& call, const Expr& x) {
  const EvenBins bins = even_bins(call, x);
  const Expr totals = totals_in(call, {even_bin(x, bins), bins.count});
  return call.flag("density") ? as_density(totals, bins.edges) : totals;
}

Expr count_uneven(const Call& call, const Expr& values) {
  if (has_edges(call)) fail("lo, hi and range do not go with a list of edges");
  const Expr given = call["bins"];
  const Type in_float = is_float(values.type()) ? common_float({values, given}) : Type::f64;
  const bool by_value = is_integer(values.type()) && is_integer(given.type());
  const Expr x = cast(values, by_value ? values.type() : in_float);
  const Curve edges(call, "bins", by_value ? given.type() : in_float);
  require(number(x.pool(), edges.length()) >= 2, "a list of edges needs at least two");
  require(is_rising(edges.table()), "a histogram's edges must be in rising order, with no NaN");
  const Expr bin = count_passed(edges, x, [&](const Expr& edge) { return ~(x < edge); }) - 1;
  const Expr on_last_edge = equal(x, edges[edges.last()]);
  Expr totals = totals_in(call, {where(on_last_edge, edges.last() - 1, bin),
                                 std::max<std::int64_t>(at_most(edges.length()) - 1, 1)});
  if (is_late(edges.length())) totals = narrow(totals, 0, 0, edges.length() - 1);
  return call.flag("density") ? as_density(totals, edges.table()) : totals;
}

Expr histogram_counts(const Call& call) {
  const Expr x = call["x"];
  return call["bins"].rank() == 0 ? count_even(call, x) : count_uneven(call, x);
}

// NumPy adds any weights as f64. An f32 is the same number in fewer bits.
Expr float_weights(const Call& call) {
  const Expr weights = weights_of(call);
  return is_float(weights.type()) ? weights : cast(weights, Type::f64);
}

Expr value_counts(const Call& call) {
  const Expr x = call["x"];
  if (is_float(x.type())) {
    fail(fmt::format("bincount counts integers, not {}", x.type()),
         "use histogram, or cast with i32(x)");
  }
  const Expr second = call.argument("minlength").expr;
  if (call.is_positional("minlength") && second && second.rank() > 0) {
    call.refuse("minlength", "must be an integer, not an array",
                "weights need their name here, as in bincount(x, weights=w).");
  }
  const std::int64_t least = call.integer("minlength");
  const Expr counts =
      call.has("length")
          ? Groups(x, std::max(least, call.integer("length"))).counts()
          : counts_to_largest(x, least, "bincount met a value", "a larger minlength, or a length");
  if (!call.has("weights")) return counts;
  const Size length = counts.shape()[0];
  const Expr sums = Groups(x, length.sample()).sums(float_weights(call));
  return is_late(length) ? narrow(sums, 0, 0, length) : sums;
}

}  // namespace

void add_histogram(Registry& registry) {
  const auto parameters = [](const char* bins_doc) {
    return std::vector{
        param::input("x", "The values, of any shape."), param::option("bins", bins_doc, "10"),
        param::uniform("lo", "The first edge; None is the smallest finite value.", "None"),
        param::uniform("hi", "The last edge; None is the largest finite value.", "None"),
        param::uniform("range", "`(lo, hi)`, as NumPy takes them.", "None")};
  };
  const OpParameter weights =
      param::input("weights", "What each value adds in place of 1, as in `segment_sum`.", "None");
  std::vector<OpParameter> weighted = parameters("How many equal bins; or a table of edges.");
  weighted.push_back(weights);
  weighted.push_back(param::option(
      "density", "Whether to divide by each bin's width and by the total, in f64.", "False"));
  define(registry,
         {"histogram", group::ordering,
          "How many values fall in each bin, as i64. A bin holds its left edge, and the last "
          "one its right edge too. NaN and values outside are skipped.",
          weighted, histogram_counts});
  define(registry,
         {"histogram_bin_edges", group::ordering, "The `bins + 1` edges that `histogram` uses.",
          parameters("How many equal bins."),
          [](const Call& call) { return even_bins(call, call["x"]).edges; }});
  define(
      registry,
      {"bincount",
       group::ordering,
       "How often each integer from 0 up occurs, as i64; or the sum of its weights, as f64. "
       "Negative values are skipped. Without "
       "`length`, the result ends at the largest value, for which a run may wait, and a value from "
       "65,536 or `minlength` up, whichever is larger, is an error.",
       {param::input("x", "Integers, of any shape."),
        param::option("minlength", "The least length of the result.", "0", 0, most_bins),
        param::option("length", "Fixes the length; values beyond are skipped.", "None", 1,
                      most_bins),
        weights},
       value_counts});
}

}  // namespace perch::ops
