#include "ops/support/pixels.h"

#include "ops/support/axes.h"
#include "ops/support/curve.h"
#include "ops/support/declare.h"

namespace perch::ops {

Expr map_colours(const Expr& x, Type type, const std::function<Rgb(const Rgb&)>& change) {
  const std::int64_t count = x.rank() == 0 ? 0 : fix(x.shape().back());
  if (count != 3 && count != 4) {
    fail_shape(
        fmt::format("\"x\" needs a last axis of 3 or 4 channels, but its shape is {}",
                    sample_of(x.shape())),
        "an image input declares shape = [\"h\", \"w\", 3]; stack((r, g, b), axis=-1) makes one");
  }
  const std::size_t last = x.rank() - 1;
  const auto channel = [&](int index) { return cast(pick(x, last, index), type); };
  const Rgb changed = change({channel(0), channel(1), channel(2)});
  std::vector<Expr> channels(changed.begin(), changed.end());
  if (count == 4) channels.push_back(channel(3));
  return stack(channels, last);
}

Rgb for_each_channel(const Expr& value, std::string_view name) {
  if (value.rank() == 0) return {value, value, value};
  if (!same(value.shape(), {3})) {
    fail_shape(fmt::format("{} must be one number or three, but its shape is {}", quote(name),
                           sample_of(value.shape())));
  }
  return {pick(value, 0, 0), pick(value, 0, 1), pick(value, 0, 2)};
}

Domain domain_of(const Call& call, const std::string& companion) {
  const auto& companions = call.argument("table").companions;
  const auto bounds = companions.find(companion);
  if (bounds == companions.end()) {
    return {for_each_channel(call["lo"], "lo"), for_each_channel(call["hi"], "hi")};
  }
  require(equal(call["lo"], 0) & equal(call["hi"], 1),
          "a .cube table brings its own domain, so leave lo and hi out");
  return {for_each_channel(pick(bounds->second, 0, 0), companion),
          for_each_channel(pick(bounds->second, 0, 1), companion)};
}

Rgb through_curves(const Rgb& colour, const Expr& curves, const Domain& domain) {
  const std::int64_t knots = fix(curves.shape()[0]);
  if (knots == 0) fail("\"table\" is empty");
  Rgb result;
  for (std::size_t channel = 0; channel < 3; ++channel) {
    const Type type = colour[channel].type();
    const Expr column = number(curves.pool(), channel);
    const Cell cell = locate(colour[channel], domain.lo[channel], domain.hi[channel], knots, type);
    const Expr lower = entry(curves, {cell.lower, column}, type);
    result[channel] = blend(cell, lower, entry(curves, {cell.upper, column}, type));
  }
  return result;
}

}  // namespace perch::ops
