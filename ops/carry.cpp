#include "ops/carry.h"

#include "core/ir/loop.h"
#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

// Whether it is sure to have many elements, and rows far longer than the taps.
bool is_long(const Shape& shape, std::size_t axis, std::int64_t taps) {
  constexpr std::int64_t many_elements = 1 << 18;
  const Size count = element_count(shape);
  return may_specialize(count) && !less(count, many_elements) && less(8 * taps, shape[axis]);
}

// The last of each row of `running`, or `before` where the rows are empty.
Expr totals_after(const Expr& running, const Expr& before) {
  const std::size_t last = running.rank() - 1;
  const Size& length = running.shape()[last];
  if (is_empty(length)) return before;
  if (!is_late(length)) return pick(running, last, length - 1);
  return pick(concatenate({with_unit_axes(before, {last}), running}, last), last, length);
}

}  // namespace

OpParameter carry_option() {
  return param::option("carry", "Whether to go on from the end of the last run's `x`.", "False");
}

Expr continued_filter(const Call& call, const Expr& x, std::size_t axis, std::int64_t taps,
                      Type type, const std::function<Expr(const Expr& k)>& weight) {
  if (!call.carries("carry")) return causal_filter(x, axis, taps, type, weight);
  const Expr signal = cast(x, type);
  const Size& length = x.shape()[axis];
  const std::int64_t reach = taps - 1;
  Shape shape = x.shape();
  shape[axis] = reach;
  const Expr history = call.recall(broadcast_to(typed(x, 0, type), shape));
  const auto after_history = [&](const Expr& part) {
    const Expr sums = causal_filter(concatenate({history, part}, axis), axis, taps, type, weight);
    return narrow(sums, axis, reach, part.shape()[axis]);
  };
  if (reach == 0 || !is_long(x.shape(), axis, taps)) {
    call.keep(history, narrow(concatenate({history, signal}, axis), axis, length, reach));
    return after_history(signal);
  }
  // Joining takes a pass through memory, so it is done only where the taps reach the history.
  call.keep(history, narrow(signal, axis, length - reach, reach));
  std::vector<Expr> indices = coordinates(x.pool(), x.shape());
  const Expr position = indices[axis];
  indices[axis] = clamp_index(position, reach);
  const Expr first = gather(after_history(narrow(signal, axis, 0, reach)), indices);
  return where(position < reach, first, causal_filter(x, axis, taps, type, weight));
}

Expr continued_scan(const Call& call, const Expr& x, Combiner combiner) {
  if (!call.carries("carry")) return scan_rows(x, combiner);
  // Totals keep the digits that they have within one run.
  const bool rounds = combiner == Combiner::sum || combiner == Combiner::prod;
  const Expr terms = rounds && is_float(x.type()) ? cast(x, Type::f64) : x;
  const Type type = terms.type();
  ExprPool& pool = x.pool();
  const std::size_t last = x.rank() - 1;
  const Expr nothing(pool, pool.constant(type, empty_result(combiner, type)));
  const Expr before = call.recall(broadcast_to(nothing, {x.shape().begin(), x.shape().end() - 1}));
  const Expr merged = apply(*info_of(combiner).primitive, {with_unit_axes(before, {last}), terms});
  const Expr running =
      scan_rows(where(equal(iota(pool, x.shape(), last), 0), merged, terms), combiner);
  call.keep(before, totals_after(running, before));
  return cast(running, x.type());
}

}  // namespace perch::ops
