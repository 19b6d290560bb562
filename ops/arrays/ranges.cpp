#include "ops/arrays/new_arrays.h"
#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

// Null for None.
Expr one_number(const Call& call, std::string_view name) {
  if (!call.has(name)) return {};
  const Expr value = call[name];
  if (value.rank() > 0) call.refuse(name, "must be one number");
  return value;
}

Expr stepped_range(const Call& call) {
  Expr start = one_number(call, "start");
  Expr stop = one_number(call, "stop");
  Expr step = one_number(call, "step");
  const char* stop_name = stop ? "stop" : "start";
  if (!stop) std::swap(start, stop);
  if (!stop) call.refuse("stop", "must be given");
  if (!start) start = number(call.pool(), 0);
  if (!step) step = number(call.pool(), 1);
  if (planned_size(call, "step", cast(equal(step, 0), Type::i64)).sample() != 0) {
    call.refuse("step", "cannot be 0");
  }
  require(not_equal(step, 0), "the step of arange cannot be 0");

  const bool is_real = is_float(start.type()) || is_float(stop.type()) || is_float(step.type());
  const Type type = is_real ? Type::f64 : Type::i64;
  const Expr estimate = (cast(stop, Type::f64) - cast(start, Type::f64)) / cast(step, Type::f64);
  const Expr is_countable = estimate < too_many_elements;
  if (planned_size(call, stop_name, cast(is_countable, Type::i64)).sample() == 0) {
    call.refuse(stop_name, "gives no length below the limit of 2^60 elements");
  }
  start = cast(start, type);
  step = cast(step, type);
  Expr count = cast(apply(Prim::ceil, {estimate}), Type::i64);
  if (!is_real) {
    const Expr nearer = cast(stop, type) - start - where(step > 0, 1, -1);
    count = apply(Prim::floor_div, {nearer, step}) + 1;
  }
  const Shape shape = as_data_if_long(call, {planned_size(call, stop_name, maximum(count, 0))});
  // NumPy steps by the distance between the first two values, as they are rounded.
  if (is_real) step = (start + step) - start;
  const Expr values = start + cast(iota(call.pool(), shape, 0), type) * step;
  return cast(values, given_type(call).value_or(type));
}

Expr spaced_range(const Call& call) {
  const Type type = common_float({call["start"], call["stop"]});
  const Expr start = cast(call["start"], type);
  const Expr stop = cast(call["stop"], type);
  const Size count = planned_size(call, "num", call["num"]);
  if (less(count, 0)) call.refuse("num", "cannot be negative");
  const bool has_end = call.flag("endpoint");

  const Expr span = stop - start;
  Shape shape(span.rank() + 1, 1);
  shape[0] = count;
  const Expr position = iota(call.pool(), as_data_if_long(call, shape), 0);
  const Expr steps = typed(span, maximum(has_end ? count - 1 : count, 1), type);
  Expr values = cast(position, type) * (span / steps) + start;
  if (has_end) values = where(equal(position, maximum(count - 1, 1)), stop, values);
  const Type wanted = given_type(call).value_or(type);
  return cast(is_integer(wanted) ? apply(Prim::floor, {values}) : values, wanted);
}

Expr filled_like(const Call& call, const Expr& value) {
  const Expr x = call["x"];
  return broadcast_to(coerce(value, given_type(call).value_or(x.type())), x.shape());
}

}  // namespace

void add_ranges(Registry& registry) {
  registry.add({"arange",
                group::generated,
                "The numbers from `start` up to but not `stop`; `arange(n)` counts from 0 to "
                "`n - 1`. Another length needs another plan.",
                {param::option("start", "The first; alone, it is `stop`.", "None"),
                 param::option("stop", "The end.", "None"),
                 param::option("step", "The distance between two.", "1"),
                 type_parameter("The result's; None is i64, or f64 if any of these is a float.")},
                stepped_range});
  registry.add({"linspace",
                group::generated,
                "`num` evenly spaced numbers. Arrays of ends give them along a new first axis.",
                {param::input("start", "The first."), param::input("stop", "The last."),
                 param::option("num", "How many.", "50"),
                 param::option("endpoint", "If False, they end one step before `stop`.", "True"),
                 type_parameter("The result's; None is the promoted float type of the ends.")},
                spaced_range});

  const OpParameter model = param::input("x", "Gives the shape.");
  const OpParameter type = type_parameter("The result's; None is that of `x`.");
  registry.add({"zeros_like",
                group::generated,
                "Zeros, in the shape of `x`.",
                {model, type},
                [](const Call& call) { return filled_like(call, number(call.pool(), 0)); }});
  registry.add({"ones_like",
                group::generated,
                "Ones, in the shape of `x`.",
                {model, type},
                [](const Call& call) { return filled_like(call, number(call.pool(), 1)); }});
  registry.add({"full_like",
                group::generated,
                "One value, in the shape of `x`.",
                {model, param::input("fill_value", "The value."), type},
                [](const Call& call) { return filled_like(call, call["fill_value"]); }});
}

}  // namespace perch::ops
