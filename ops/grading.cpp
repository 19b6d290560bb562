#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/pixels.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

Expr weighted_sum(const Rgb& colour, const std::array<Arg, 3>& weights) {
  Expr sum = colour[0] * weights[0];
  for (std::size_t c = 1; c < 3; ++c) sum = multiply_add(colour[c], weights[c], sum);
  return sum;
}

Expr mixed_channels(const Call& call) {
  Expr matrix = call["matrix"];
  if (same(matrix.shape(), {9})) matrix = reshape(matrix, {3, 3});
  if (!same(matrix.shape(), {3, 3})) {
    fail_shape(
        fmt::format("\"matrix\" must have shape (3, 3), but has {}", sample_of(matrix.shape())));
  }
  const Type type = common_float({call["x"], matrix, call["offset"]});
  const Rgb offset = for_each_channel(call["offset"], "offset");
  return map_colours(call["x"], type, [&](const Rgb& colour) {
    Rgb mixed;
    for (int c = 0; c < 3; ++c) {
      const Rgb row = for_each_channel(pick(matrix, 0, c), "matrix");
      mixed[c] = weighted_sum(colour, {row[0], row[1], row[2]}) + offset[c];
    }
    return mixed;
  });
}

Expr graded(const Call& call) {
  const Type type =
      common_float({call["x"], call["slope"], call["offset"], call["power"], call["saturation"]});
  const Rgb slope = for_each_channel(call["slope"], "slope");
  const Rgb offset = for_each_channel(call["offset"], "offset");
  const Rgb power = for_each_channel(call["power"], "power");
  const Expr saturation = call["saturation"];
  if (saturation.rank() != 0) fail_shape("\"saturation\" must be one number");
  const bool clamps = call.flag("clamp");
  return map_colours(call["x"], type, [&](Rgb colour) {
    for (std::size_t c = 0; c < 3; ++c) {
      const Expr level = multiply_add(colour[c], slope[c], offset[c]);
      const Expr curved = apply(Prim::pow, {clamps ? clamp(level, 0, 1) : level, power[c]});
      colour[c] = clamps ? curved : where(level < 0, level, curved);
    }
    const Expr luma = weighted_sum(colour, {0.2126, 0.7152, 0.0722});
    for (Expr& channel : colour) {
      channel = multiply_add(saturation, channel - luma, luma);
      if (clamps) channel = clamp(channel, 0, 1);
    }
    return colour;
  });
}

}  // namespace

void add_grading(Registry& registry) {
  const OpParameter pixels = param::input("x", "RGB or RGBA along the last axis.");
  define(registry,
         {"color_matrix",
          group::colour,
          "Multiplies each colour by a matrix, and adds an offset. Alpha passes through.",
          {pixels, param::uniform("matrix", "3 by 3, one row for each channel of the result."),
           param::uniform("offset", "One number, or three.", "0")},
          mixed_channels});
  define(
      registry,
      {"cdl",
       group::colour,
       "An ASC colour decision list. It is `(x * slope + offset) ** power`, then saturation about "
       "Rec. 709 luma. Alpha passes through.",
       {pixels, param::uniform("slope", "One number, or three.", "1", 0),
        param::uniform("offset", "One number, or three.", "0"),
        param::uniform("power", "One number, or three.", "1", 0),
        param::uniform("saturation", "0 gives grey.", "1", 0),
        param::option("clamp",
                      "Whether to clamp to 0..1 before the power and at the end, as version 1.2 "
                      "does. If not, negative values skip the power.",
                      "True")},
       graded,
       "that of `power`"});
}

}  // namespace perch::ops
