#include "core/ir/recurrence.h"
#include "ops/carry.h"
#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

Type running_type(Type type) {
  if (is_float(type)) return type == Type::f64 ? Type::f64 : Type::f32;
  return type == Type::boolean || is_signed_integer(type) ? Type::i64 : Type::u64;
}

Expr scanned(const Call& call, const Expr& x, std::size_t axis, Combiner combiner) {
  const std::size_t last = x.rank() - 1;
  return move_axis(continued_scan(call, move_axis(x, axis, last), combiner), last, axis);
}

Expr running_totals(const Call& call, const Expr& values, Combiner combiner = Combiner::sum) {
  const auto [x, axis] = along_axis(call, cast(values, running_type(values.type())));
  return scanned(call, x, axis, combiner);
}

// Where many series lie side by side, a recurrence gives the same bits with nothing to merge or
// transpose. But only a scan can be shared among ranks.
Expr running_extremes(const Call& call, Combiner combiner) {
  constexpr std::int64_t many_series = 1 << 14;
  const Type given = call["x"].type();
  const Type type = given == Type::boolean ? Type::u8 : promote(given, given);
  const auto [x, axis] = along_axis(call, cast(call["x"], type));
  const Shape inner(x.shape().begin() + static_cast<std::ptrdiff_t>(axis) + 1, x.shape().end());
  if (call.is_for_chunks() || call.carries("carry") ||
      !may_reach(element_count(inner), many_series)) {
    return cast(scanned(call, x, axis, combiner), given);
  }
  Recurrence rounds{{.axis = axis}, x.shape()};
  const Expr so_far =
      rounds.add_state({x.pool(), x.pool().constant(type, empty_result(combiner, type))});
  rounds.next = {combiner == Combiner::max ? maximum(so_far, x) : minimum(so_far, x)};
  rounds.values = {cast(rounds.next[0], given)};
  return rounds.result(0);
}

Expr selected(const Call& call) {
  const Expr given = call["x"];
  const auto [x, axis] = along_axis(call, given);
  Expr keep = as_bool(call["condition"]);
  if (!call.has("axis") && same(keep.shape(), given.shape())) {
    keep = flatten(keep);
  }
  if (!same(keep.shape(), {x.shape()[axis]})) {
    fail_shape(
        fmt::format("a condition of shape {} cannot select from shape {}", sample_of(keep.shape()),
                    sample_of(given.shape())),
        "it needs one value for each element, or with axis=, for each position along that axis");
  }
  if (is_empty(x.shape()[axis])) return x;
  if (x.rank() == 1) return compress(x, keep);

  const Expr kept = compress(iota(x.pool(), keep.shape(), 0), keep);
  Shape shape = x.shape();
  shape[axis] = kept.shape()[0];
  std::vector<Expr> indices = coordinates(x.pool(), shape);
  indices[axis] = spread(kept, {axis}, shape);
  return remap(x, indices, shape);
}

}  // namespace

void add_scans(Registry& registry) {
  const OpParameter values = param::input("x", "The values.");
  const OpParameter axis = param::option("axis", "The axis; None flattens `x` first.", "None");
  const char* accuracy = "that of `sum`";
  define(registry, {"cumsum",
                    group::ordering,
                    "Running sums. Floats accumulate in f64, and integers in 64 bits.",
                    {values, axis, carry_option()},
                    [](const Call& call) { return running_totals(call, call["x"]); },
                    accuracy});
  define(registry, {"nancumsum",
                    group::ordering,
                    "`cumsum`, with NaN taken as 0.",
                    {values, axis, carry_option()},
                    [](const Call& call) {
                      const Expr x = call["x"];
                      return running_totals(call, is_float(x.type()) ? where(is_nan(x), 0, x) : x);
                    },
                    accuracy});
  define(registry,
         {"cumprod",
          group::ordering,
          "Running products. Floats accumulate in f64, and integers in 64 bits.",
          {values, axis, carry_option()},
          [](const Call& call) { return running_totals(call, call["x"], Combiner::prod); },
          "that of `prod`"});
  define(registry,
         {"cummax",
          group::ordering,
          "The largest value so far, as `numpy.maximum.accumulate`. After a NaN, it is NaN.",
          {values, axis, carry_option()},
          [](const Call& call) { return running_extremes(call, Combiner::max); }});
  define(registry,
         {"cummin",
          group::ordering,
          "The smallest value so far, as `numpy.minimum.accumulate`. After a NaN, it is NaN.",
          {values, axis, carry_option()},
          [](const Call& call) { return running_extremes(call, Combiner::min); }});
  define(registry,
         {"compress",
          group::ordering,
          "The elements where a condition is true, in order. The run waits to learn how many "
          "there are.",
          {param::input("condition", "As long as the axis, or of the shape of `x`."), values, axis},
          selected});
}

}  // namespace perch::ops
