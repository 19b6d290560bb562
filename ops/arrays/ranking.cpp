#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/sort_keys.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

// A position takes the low half of what is sorted.
constexpr std::int64_t longest_row = std::int64_t{1} << 32;

Expr from_rows(const Expr& rows, const Expr& positions) {
  std::vector<Expr> indices = coordinates(rows.pool(), positions.shape());
  indices.back() = positions;
  return gather(rows, indices);
}

// The positions that sort each row of unsigned keys, the earlier of two equal ones first.
Expr stable_order(const Expr& keys) {
  if (size_of(keys.type()) == 8) {
    const Expr by_low = stable_order(cast(keys, Type::u32));
    return from_rows(by_low, stable_order(from_rows(cast(keys >> 32, Type::u32), by_low)));
  }
  const Expr position = cast(iota(keys.pool(), keys.shape(), keys.rank() - 1), Type::u64);
  return cast(cast(sort_rows(cast(keys, Type::u64) << 32 | position), Type::u32), Type::i64);
}

Expr order_of_rows(const Expr& rows, bool falling) {
  require(number(rows.pool(), rows.shape().back()) <= longest_row,
          fmt::format("an axis that is ranked can have at most {} elements", longest_row));
  const SortKeys order(rows.type());
  Expr keys = order.plain_key_of(rows);
  if (is_float(rows.type())) {
    const Expr zero = order.key_of(typed(rows, 0, rows.type()));
    keys = where(equal(keys, zero - 1), zero, keys);  // -0 equals +0
  }
  return stable_order(falling ? ~keys : keys);
}

Expr sorting_positions(const Call& call) {
  static_cast<void>(call.choice("kind", {"stable", "mergesort", "quicksort", "heapsort"}));
  static_cast<void>(call.flag("stable"));
  const auto [x, axis] = along_axis(call, call["x"]);
  const std::size_t last = x.rank() - 1;
  return move_axis(order_of_rows(move_axis(x, axis, last), false), last, axis);
}

Expr largest(const Call& call, bool gives_values) {
  const auto [x, axis] = along_axis(call, call["x"]);
  const std::int64_t k = call.integer("k");
  require(number(x.pool(), x.shape()[axis]) >= k,
          fmt::format("k is {}, but the axis has fewer elements", k));
  const std::size_t last = x.rank() - 1;
  Expr rows = move_axis(x, axis, last);
  Expr positions;
  if (k >= 1 && k <= most_top_positions) {
    if (size_of(x.type()) < 4) rows = cast(rows, is_float(x.type()) ? Type::f32 : Type::i32);
    positions = top_of_rows(rows, k);
  } else {
    positions = narrow(order_of_rows(rows, true), last, 0, k);
  }
  return move_axis(gives_values ? cast(from_rows(rows, positions), x.type()) : positions, last,
                   axis);
}

}  // namespace

void add_ranking(Registry& registry) {
  const OpParameter values = param::input("x", "The values.");
  const OpParameter axis = param::option("axis", "The axis; None flattens `x` first.", "-1");
  const OpParameter k = param::option(
      "k", "How many. Up to 32 take one read of `x`, and more take a sort.", "", 0, longest_row);
  registry.add(
      {"argsort",
       group::ordering,
       "The i64 positions that put the elements in rising order, with NaN last. Of equal "
       "ones, the earlier comes first.",
       {values, axis, param::option("kind", "Any of NumPy's. All are stable here.", "'stable'"),
        param::option("stable", "NumPy's too, and likewise changes nothing.", "True")},
       sorting_positions});
  define(registry, {"topk",
                    group::ordering,
                    "The `k` largest elements, largest first. NaN is the largest of all.",
                    {values, k, axis},
                    [](const Call& call) { return largest(call, true); }});
  registry.add(
      {"argtopk",
       group::ordering,
       "The i64 positions of what `topk` gives. Of equal elements, the earlier comes first.",
       {values, k, axis},
       [](const Call& call) { return largest(call, false); }});
}

}  // namespace perch::ops
