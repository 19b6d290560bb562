#include "ops/support/axes.h"
#include "ops/support/curve.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

Expr filtered(const Call& call) {
  const Expr x = call["x"];
  const Type type = common_float({x, call["taps"]});
  const Curve taps(call, "taps", type);
  const std::size_t axis = checked_axis(call.integer("axis"), x.rank());
  const Expr zeros = broadcast_to(typed(x, 0, type), x.shape());
  return fold(taps.size(), zeros, [&](const Expr& sum, const Expr& delay) {
    std::vector<Expr> indices = coordinates(x.pool(), x.shape());
    const Expr earlier = indices[axis] - delay;
    indices[axis] = maximum(earlier, 0);
    const Expr sample = entry(x, indices, type);
    const Expr added = multiply_add(taps[delay], sample, sum);
    return where(earlier < 0, sum, added);
  });
}

}  // namespace

void add_fir(Registry& registry) {
  define(registry,
         {"fir",
          group::lookups,
          "A causal filter: element `i` is the sum of `taps[k] * x[i - k]`, with zeros before "
          "the start. It computes in the promoted float type of `x` and the taps.",
          {param::input("x", "The signal."), param::table("taps", "The impulse response."),
           param::option("axis", "The axis of time.", "-1")},
          filtered});
}

}  // namespace perch::ops
