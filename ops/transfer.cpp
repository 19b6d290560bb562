#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

Expr raised(const Expr& x, const Arg& exponent) { return apply(Prim::pow, {x, exponent}); }

// IEC 61966-2-1.
Expr srgb_encode(const Expr& x) {
  const Expr curved = 1.055 * raised(x, 1 / 2.4) - 0.055;
  return where(x <= 0.0031308, x * 12.92, curved);
}

Expr srgb_decode(const Expr& x) {
  const Expr curved = raised((x + 0.055) / 1.055, 2.4);
  return where(x <= 0.04045, x / 12.92, curved);
}

// ITU-R BT.709.
Expr rec709_encode(const Expr& x) {
  const Expr curved = 1.099 * raised(x, 0.45) - 0.099;
  return where(x < 0.018, x * 4.5, curved);
}

Expr rec709_decode(const Expr& x) {
  const Expr curved = raised((x + 0.099) / 1.099, 1 / 0.45);
  return where(x < 0.081, x / 4.5, curved);
}

// SMPTE ST 2084. Its ratio lies close to 1 and is raised to the 79th power, so both directions work
// with the ratio less 1; as the standard writes them, f32 would lose two digits.
constexpr double pq_m1 = 2610.0 / 16384;
constexpr double pq_m2 = 2523.0 / 32;
constexpr double pq_c3 = 2392.0 / 128;
constexpr double pq_gap = 21.0 / 128;  // both 1 - c1 and c2 - c3

Expr pq_encode(const Expr& x) {
  const Expr y = raised(clamp(x, 0, 1), pq_m1);
  const Expr excess = pq_gap * (y - 1);
  return apply(Prim::exp, {pq_m2 * apply(Prim::log1p, {excess / (1 + pq_c3 * y)})});
}

Expr pq_decode(const Expr& x) {
  const Expr excess = apply(Prim::expm1, {apply(Prim::log, {clamp(x, 0, 1)}) / pq_m2});
  const Expr numerator = maximum(excess + pq_gap, 0);
  return raised(numerator / (pq_gap - pq_c3 * excess), 1 / pq_m1);
}

// ITU-R BT.2100.
constexpr double hlg_a = 0.17883277;
constexpr double hlg_b = 0.28466892;
constexpr double hlg_c = 0.55991073;

Expr hlg_encode(const Expr& x) {
  const Expr bright = hlg_a * apply(Prim::log, {12 * x - hlg_b}) + hlg_c;
  return where(x <= 1.0 / 12, apply(Prim::sqrt, {3 * maximum(x, 0)}), bright);
}

Expr hlg_decode(const Expr& x) {
  const Expr bright = (apply(Prim::exp, {(x - hlg_c) / hlg_a}) + hlg_b) / 12;
  const Expr dark = maximum(x, 0);
  return where(x <= 0.5, dark * dark / 3, bright);
}

OpParameter alpha_option() {
  return param::option("alpha", "Whether the last channel is alpha, and passes through.", "False");
}

Expr keeping_alpha(const Call& call, const Expr& x, const Expr& changed) {
  if (!call.flag("alpha")) return changed;
  if (x.rank() == 0) fail_shape("alpha=True needs an array with channels along its last axis");
  return where(equal(iota(x.pool(), x.shape(), x.rank() - 1), x.shape().back() - 1), x, changed);
}

}  // namespace

void add_transfer(Registry& registry) {
  const auto declare = [&](const char* name, const char* doc, Expr (*curve)(const Expr&)) {
    registry.add({name,
                  group::colour,
                  doc,
                  {param::input("x", "The values, on a scale of 0 to 1."), alpha_option()},
                  [curve](const Call& call) {
                    const Expr x = to_float(call["x"]);
                    return keeping_alpha(call, x, curve(x));
                  },
                  "2e-6 in f32 and 1e-13 in f64, from 0 to 1"});
  };
  declare("srgb_encode", "Linear light to sRGB. It is linear below 0.", srgb_encode);
  declare("srgb_decode", "sRGB to linear light. It is linear below 0.", srgb_decode);
  declare("rec709_encode", "Scene light to Rec. 709's camera signal. It is linear below 0.",
          rec709_encode);
  declare("rec709_decode", "Rec. 709's camera signal to scene light. It is linear below 0.",
          rec709_decode);
  declare("pq_encode", "Light to PQ. 1 is 10,000 cd/m2, and `x` clamps to 0..1.", pq_encode);
  declare("pq_decode", "PQ to light. 1 is 10,000 cd/m2, and `x` clamps to 0..1.", pq_decode);
  declare("hlg_encode", "Scene light to hybrid log-gamma. Negative values give 0.", hlg_encode);
  declare("hlg_decode", "Hybrid log-gamma to scene light. Negative values give 0.", hlg_decode);

  registry.add(
      {"gamma",
       group::colour,
       "`x ** exponent`, with negative values taken as 0.",
       {param::input("x", "The values."),
        param::uniform("exponent", "2.2 decodes; 1 / 2.2 encodes.", "", 0), alpha_option()},
       [](const Call& call) {
         const Expr x = to_float(call["x"]);
         return keeping_alpha(call, x, raised(maximum(x, 0), call["exponent"]));
       },
       ulp(4, 2)});
}

}  // namespace perch::ops
