#include "ops/carry.h"
#include "ops/support/axes.h"
#include "ops/support/curve.h"
#include "ops/support/declare.h"

namespace perch::ops {
namespace {

Expr filtered(const Call& call) {
  const Expr x = call["x"];
  const Type type = common_float({x, call["taps"]});
  const Curve taps(call, "taps", type);
  const std::size_t axis = checked_axis(call.integer("axis"), x.rank());
  return continued_filter(call, x, axis, taps.size(), type, [&](const Expr& k) { return taps[k]; });
}

}  // namespace

void add_fir(Registry& registry) {
  define(registry,
         {"fir",
          group::lookups,
          "A causal filter: element `i` is the sum of `taps[k] * x[i - k]`, with zeros before "
          "the start. It computes in the promoted float type of `x` and the taps.",
          {param::input("x", "The signal."), param::table("taps", "The impulse response."),
           param::option("axis", "The axis of time.", "-1"), carry_option()},
          filtered});
}

}  // namespace perch::ops
