#include "ops/support/axes.h"
#include "ops/support/border.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

// A pixel's own sample, and its estimates of the colours that lie around it.
struct Estimates {
  Expr own;
  Expr green;     // at red or blue
  Expr diagonal;  // blue at red, and red at blue
  Expr across;    // at green, the colour to its left and right
  Expr down;      // and that above and below
};

Estimates estimates_of(const Expr& x, bool is_malvar) {
  const Type type = common_float({x});
  const auto at = [&](int down, int across) {
    std::vector<Expr> indices = coordinates(x.pool(), x.shape());
    indices[x.rank() - 2] = indices[x.rank() - 2] + down;
    indices.back() = indices.back() + across;
    // Mirroring keeps the pattern.
    return cast(view_at(x, indices, x.shape(), {Border::mirror}), type);
  };
  const auto beside = [&](int down, int distance) {
    return at(down, -distance) + at(down, distance);
  };
  const Expr own = at(0, 0);
  const Expr across = beside(0, 1);
  const Expr down = at(-1, 0) + at(1, 0);
  const Expr corners = beside(-1, 1) + beside(1, 1);
  Estimates bilinear{own, (across + down) / 4, corners / 4, across / 2, down / 2};
  if (!is_malvar) return bilinear;

  // Malvar, He and Cutler add the curvature of the pixel's own colour.
  const Expr far_across = beside(0, 2);
  const Expr far_down = at(-2, 0) + at(2, 0);
  const Expr curvature = multiply_add(own, 4, -(far_across + far_down));
  const Expr among_greens = multiply_add(own, 5, -corners);
  const auto at_green = [&](const Expr& plain, const Expr& along, const Expr& athwart) {
    return multiply_add(multiply_add(athwart, 0.5, among_greens - along), 1.0 / 8, plain);
  };
  return {own, multiply_add(curvature, 1.0 / 8, bilinear.green),
          multiply_add(curvature, 3.0 / 16, bilinear.diagonal),
          at_green(bilinear.across, far_across, far_down),
          at_green(bilinear.down, far_down, far_across)};
}

Expr demosaiced(const Call& call) {
  const std::string pattern = call.choice("pattern", {"RGGB", "BGGR", "GRBG", "GBRG"});
  const bool is_malvar = call.choice("method", {"bilinear", "malvar"}) == "malvar";
  const Expr x = call["x"];
  if (x.rank() < 2) {
    fail_shape(fmt::format("a mosaic needs rows and columns, but \"x\" has the shape {}",
                           sample_of(x.shape())),
               "a mosaic declares shape = [\"h\", \"w\"]");
  }
  const auto [own, green, diagonal, across, down] = estimates_of(x, is_malvar);
  const std::size_t red = pattern.find('R');
  const Expr in_red_row = equal(iota(call.pool(), x.shape(), x.rank() - 2) & 1, red / 2);
  const Expr in_red_column = equal(iota(call.pool(), x.shape(), x.rank() - 1) & 1, red % 2);
  const auto by_site = [&](const Expr& at_red, const Expr& beside_red, const Expr& beside_blue,
                           const Expr& at_blue) {
    return where(in_red_row, where(in_red_column, at_red, beside_red),
                 where(in_red_column, beside_blue, at_blue));
  };
  return stack({by_site(own, across, down, diagonal), by_site(green, own, own, green),
                by_site(diagonal, down, across, own)},
               x.rank());
}

}  // namespace

void add_demosaic(Registry& registry) {
  define(
      registry,
      {"demosaic",
       group::windows,
       "A Bayer mosaic as red, green and blue along a new last axis. The result has the promoted "
       "float type and the scale of `x`, and is not clipped. The border is mirrored.",
       {param::input("x", "The mosaic, whose last two axes are its rows and columns."),
        param::option("pattern",
                      "The top left 2x2: `\"RGGB\"`, `\"BGGR\"`, `\"GRBG\"` or `\"GBRG\"`.",
                      "\"RGGB\""),
        param::option("method",
                      "`\"bilinear\"`, or the sharper `\"malvar\"` (Malvar, He and Cutler, 2004).",
                      "\"bilinear\"")},
       demosaiced});
}

}  // namespace perch::ops
