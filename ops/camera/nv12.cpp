#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/pixels.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

constexpr double white = 255;
constexpr double neutral_chroma = 128;

// How a standard and a range turn red, green and blue into codes.
struct Encoding {
  double red;  // its share of the luma
  double blue;
  double black = 0;  // the code
  double luma_gain = 1;
  double chroma_gain = 1;

  [[nodiscard]] double green() const { return 1 - red - blue; }
  // Codes for each step of blue, or of red, above the luma.
  [[nodiscard]] double u_gain() const { return chroma_gain / (2 * (1 - blue)); }
  [[nodiscard]] double v_gain() const { return chroma_gain / (2 * (1 - red)); }
};

Encoding encoding_of(const Call& call) {
  const std::string standard = call.choice("standard", {"bt601", "bt709", "bt2020"});
  const Encoding full = standard == "bt601"   ? Encoding{0.299, 0.114}
                        : standard == "bt709" ? Encoding{0.2126, 0.0722}
                                              : Encoding{0.2627, 0.0593};
  if (call.flag("full_range")) return full;
  return {full.red, full.blue, 16, 219 / white, 224 / white};
}

// Of a plane of chroma, for one of luma.
Shape halved(Shape shape) {
  for (const std::size_t back : {1, 2}) {
    Size& extent = shape[shape.size() - back];
    extent = groups_of(2, extent);
  }
  return shape;
}

// U and V at each pixel of `luma`, as they are stored.
std::array<Expr, 2> chroma_at_pixels(const Expr& uv, const Shape& luma) {
  Shape wanted = halved(luma);
  const bool has_pairs = uv.rank() != luma.size();
  Shape in_pairs = wanted;
  in_pairs.emplace_back(2);
  wanted.back() = wanted.back() * 2;
  if (!same(uv.shape(), has_pairs ? in_pairs : wanted)) {
    fail_shape(fmt::format("\"uv\" must have the shape {} or {} where \"y\" has {}, not {}",
                           sample_of(in_pairs), sample_of(wanted), sample_of(luma),
                           sample_of(uv.shape())));
  }
  const auto channel = [&](int which) {
    std::vector<Expr> indices = coordinates(uv.pool(), luma);
    for (const std::size_t back : {1, 2}) {
      indices[luma.size() - back] = indices[luma.size() - back] >> 1;
    }
    if (has_pairs) {
      indices.push_back(number(uv.pool(), which));
    } else {
      indices.back() = indices.back() * 2 + which;
    }
    return remap(uv, indices, luma);
  };
  return {channel(0), channel(1)};
}

Expr decoded(const Call& call) {
  const Encoding code = encoding_of(call);
  const Expr y = call["y"];
  if (y.rank() < 2) {
    fail_shape(
        fmt::format("\"y\" needs rows and columns, but its shape is {}", sample_of(y.shape())),
        "a plane declares shape = [\"h\", \"w\"]");
  }
  const Type type = common_float({y, call["uv"]});
  const auto [u_code, v_code] = chroma_at_pixels(call["uv"], y.shape());
  const Expr u = cast(u_code, type) - neutral_chroma;
  const Expr v = cast(v_code, type) - neutral_chroma;
  const Expr luma = (cast(y, type) - code.black) * (1 / code.luma_gain);
  const Expr green_less_luma = multiply_add(u, -code.blue / code.u_gain() / code.green(),
                                            v * (-code.red / code.v_gain() / code.green()));
  const auto clipped = [](const Expr& value) { return clamp(value, 0, white); };
  return stack({clipped(multiply_add(v, 1 / code.v_gain(), luma)), clipped(luma + green_less_luma),
                clipped(multiply_add(u, 1 / code.u_gain(), luma))},
               y.rank());
}

// The sum of each 2x2 block. A last row or column by itself counts twice.
Expr block_sums(const Expr& x, std::int64_t channel, Type type) {
  const Shape shape = halved({x.shape().begin(), x.shape().end() - 1});
  const auto at = [&](int down, int across) {
    std::vector<Expr> indices = coordinates(x.pool(), shape);
    for (const auto& [axis, offset] : {std::pair(x.rank() - 3, down), {x.rank() - 2, across}}) {
      indices[axis] = indices[axis] * 2 + offset;
      if (offset > 0) indices[axis] = clamp_index(indices[axis], x.shape()[axis]);
    }
    indices.push_back(number(x.pool(), channel));
    return cast(remap(x, indices, shape), type);
  };
  const Expr above = at(0, 0) + at(0, 1);
  return above + (at(1, 0) + at(1, 1));
}

OpResults encoded(const Call& call) {
  const Encoding code = encoding_of(call);
  const Expr x = call["x"];
  if (x.rank() < 3 || (!same(x.shape().back(), 3) && !same(x.shape().back(), 4))) {
    fail_shape(fmt::format("\"x\" needs rows, columns and 3 or 4 channels, but its shape is {}",
                           sample_of(x.shape())),
               "an image input declares shape = [\"h\", \"w\", 3]");
  }
  const Type type = common_float({x});
  const auto luma_of = [&](const Rgb& rgb) {
    return multiply_add(rgb[2], code.blue, multiply_add(rgb[1], code.green(), rgb[0] * code.red));
  };
  const auto stored = [](const Expr& value, double gain, double offset) {
    return cast(apply(Prim::rint, {multiply_add(value, gain, offset)}), Type::u8);
  };
  Rgb pixel;
  Rgb block;
  for (std::int64_t channel = 0; channel < 3; ++channel) {
    pixel[channel] = cast(pick(x, x.rank() - 1, channel), type);
    block[channel] = block_sums(x, channel, type);
  }
  const Expr luma = luma_of(block);
  return {{"y", stored(luma_of(pixel), code.luma_gain, code.black)},
          {"uv", stack({stored(block[2] - luma, code.u_gain() / 4, neutral_chroma),
                        stored(block[0] - luma, code.v_gain() / 4, neutral_chroma)},
                       x.rank() - 1)}};
}

}  // namespace

void add_nv12(Registry& registry) {
  const OpParameter standard =
      param::option("standard", "`\"bt601\"`, `\"bt709\"` or `\"bt2020\"`.", "\"bt709\"");
  const OpParameter full_range =
      param::option("full_range", "Whether luma goes from 0 to 255, and not 16 to 235.", "False");
  define(registry,
         {"nv12_to_rgb",
          group::windows,
          "Red, green and blue along a new last axis, as floats clipped to 0..255. Each pair of "
          "chroma serves its 2x2 pixels.",
          {param::input("y", "The luma, whose last two axes are its rows and columns."),
           param::input("uv",
                        "The chroma, at half the size rounded up: `[..., h/2, w/2, 2]`, or "
                        "`[..., h/2, w]`."),
           standard, full_range},
          decoded});
  define(registry,
         {"rgb_to_nv12",
          group::windows,
          "Gives two `u8` results: the luma `.y`, and the mean chroma of each 2x2 pixels `.uv`, "
          "which has the shape `[..., h/2, w/2, 2]`, rounded up.",
          {param::input("x", "`[..., h, w, 3]`, from 0 to 255. Alpha is left out."), standard,
           full_range},
          encoded});
}

}  // namespace perch::ops
