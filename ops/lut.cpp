#include "ops/support/curve.h"
#include "ops/support/declare.h"
#include "ops/support/pixels.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

using Cells = std::array<Cell, 3>;

bool has_rgb_columns(const Expr& table) { return table.rank() == 2 && same(table.shape()[1], 3); }

Expr rgb_curves(const Call& call, Type type) {
  return map_colours(call["x"], type, [&](const Rgb& colour) {
    return through_curves(colour, call["table"], domain_of(call, "domain"));
  });
}

Expr column_curves(const Call& call, Type type) {
  const Expr x = call["x"];
  const Expr table = call["table"];
  const std::int64_t knots = fix(table.shape()[0]);
  if (knots == 0) fail("\"table\" is empty");
  if (x.rank() == 0 || !same(x.shape().back(), table.shape()[1])) {
    fail_shape(
        fmt::format(
            "a table of shape {} needs one column for each channel of \"x\", whose shape is {}",
            sample_of(table.shape()), sample_of(x.shape())),
        "for a table of one curve a row, give row=");
  }
  const Expr column = iota(x.pool(), x.shape(), x.rank() - 1);
  const Cell cell = locate(x, call["lo"], call["hi"], knots, type);
  const Expr lower = entry(table, {cell.lower, column}, type);
  return blend(cell, lower, entry(table, {cell.upper, column}, type));
}

Expr lookup_1d(const Call& call) {
  const Expr x = call["x"];
  const Expr table = call["table"];
  const Type type = common_float({x, table});
  if (table.rank() == 4) fail("lut1d cannot use a 3-D table", "use lut3d");
  const Expr row = row_of(call, {table});
  if (has_nothing_to_look_up(x, table)) return cast(x, type);
  if (!row && has_rgb_columns(table)) return rgb_curves(call, type);
  if (!row && table.rank() == 2) return column_curves(call, type);
  if (!call.argument("table").companions.empty()) fail("a .cube table has no rows to pick from");
  const Curve curve(call, "table", type, row);
  curve.require_entries();
  const Cell cell = locate(x, call["lo"], call["hi"], curve.length(), type);
  const Expr lower = curve[cell.lower];
  return blend(cell, lower, curve[cell.upper]);
}

Rgb corner(const Expr& table, const std::array<Expr, 3>& node, Type type) {
  const auto channel = [&](int index) {
    return entry(table, {node[0], node[1], node[2], number(table.pool(), index)}, type);
  };
  return {channel(0), channel(1), channel(2)};
}

// `base + weight * (to - from)`.
Rgb advanced(const Rgb& base, const Expr& weight, const Rgb& from, const Rgb& to) {
  const auto channel = [&](int c) { return multiply_add(weight, to[c] - from[c], base[c]); };
  return {channel(0), channel(1), channel(2)};
}

// Interpolates along the axes from `axis` on; `node` holds the indices before it.
Rgb trilinear(const Expr& table, const Cells& cells, std::array<Expr, 3> node, std::size_t axis) {
  if (axis == 3) return corner(table, node, cells[0].fraction.type());
  node[axis] = cells[axis].lower;
  const Rgb lower = trilinear(table, cells, node, axis + 1);
  node[axis] = cells[axis].upper;
  return advanced(lower, cells[axis].fraction, lower, trilinear(table, cells, node, axis + 1));
}

// Walks from the cell's lowest corner to its highest, along the largest fraction's axis first.
Rgb tetrahedral(const Expr& table, const Cells& cells) {
  const auto& [red, green, blue] = cells;
  const Expr red_over_green = red.fraction >= green.fraction;
  const Expr green_over_blue = green.fraction >= blue.fraction;
  const Expr red_over_blue = red.fraction >= blue.fraction;
  const auto stepped = [](const Cell& cell, const Expr& has_stepped) {
    return where(has_stepped, cell.upper, cell.lower);
  };
  const Type type = red.fraction.type();
  const Rgb start = corner(table, {red.lower, green.lower, blue.lower}, type);
  const Rgb first = corner(table,
                           {stepped(red, red_over_green & red_over_blue),
                            stepped(green, ~red_over_green & green_over_blue),
                            stepped(blue, ~(red_over_blue | green_over_blue))},
                           type);
  const Rgb second = corner(table,
                            {stepped(red, red_over_green | red_over_blue),
                             stepped(green, ~red_over_green | green_over_blue),
                             stepped(blue, ~(red_over_blue & green_over_blue))},
                            type);
  const Rgb end = corner(table, {red.upper, green.upper, blue.upper}, type);

  const Expr low = minimum(red.fraction, green.fraction);
  const Expr high = maximum(red.fraction, green.fraction);
  Rgb colour = advanced(start, maximum(high, blue.fraction), start, first);
  colour = advanced(colour, clamp(blue.fraction, low, high), first, second);
  return advanced(colour, minimum(low, blue.fraction), second, end);
}

Expr lookup_3d(const Call& call) {
  const Expr x = call["x"];
  const Expr table = call["table"];
  const Type type = common_float({x, table});
  const bool is_trilinear = call.choice("method", {"tetrahedral", "trilinear"}) == "trilinear";
  const auto& companions = call.argument("table").companions;
  if (!companions.empty() && has_rgb_columns(table)) return rgb_curves(call, type);
  if (table.rank() != 4 || !same(table.shape()[3], 3) || fix(element_count(table.shape())) == 0) {
    fail_shape(fmt::format("\"table\" must have shape (n, n, n, 3), but has {}",
                           sample_of(table.shape())));
  }
  return map_colours(x, type, [&](Rgb colour) {
    if (const auto shaper = companions.find("shaper"); shaper != companions.end()) {
      colour = through_curves(colour, shaper->second, domain_of(call, "shaper_domain"));
    }
    const Domain domain = domain_of(call, "domain");
    Cells cells;
    for (std::size_t c = 0; c < 3; ++c) {
      cells[c] = locate(colour[c], domain.lo[c], domain.hi[c], fix(table.shape()[c]), type);
    }
    return is_trilinear ? trilinear(table, cells, {}, 0) : tetrahedral(table, cells);
  });
}

}  // namespace

void add_lut(Registry& registry) {
  const OpParameter lo = param::uniform("lo", "The position of the first entry.", "0");
  const OpParameter hi = param::uniform("hi", "The position of the last entry.", "1");
  define(
      registry,
      {"lut1d",
       group::lookups,
       "Linear interpolation in evenly spaced entries. Positions clamp to the ends, and NaN gives "
       "NaN. It computes in the promoted float type of `x` and the table.",
       {param::input("x", "The positions."),
        param::table(
            "table",
            "One curve, or one column for each channel on the last axis of `x`. With three "
            "columns, alpha passes through. A `.cube` file brings its own domain."),
        lo, hi, row_parameter()},
       lookup_1d});
  define(
      registry,
      {"lut3d",
       group::colour,
       "Looks colours up in a 3-D table. They clamp to its domain, a NaN in any channel gives NaN "
       "in all three, and alpha passes through.",
       {param::input("x", "RGB or RGBA along the last axis."),
        param::table("table",
                     "Shape (n, n, n, 3), indexed by red, green and blue; or any `.cube` file, "
                     "which brings its own domain and shaper."),
        param::option("method", "\"tetrahedral\" or \"trilinear\".", "\"tetrahedral\""), lo, hi},
       lookup_3d});
}

}  // namespace perch::ops
