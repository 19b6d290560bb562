#include <array>
#include <tuple>

#include "ops/resampling/interpolation.h"
#include "ops/resampling/output_size.h"
#include "ops/support/border.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

// A coordinate, or an index that is twice an extent, still fits an i32 within this.
constexpr std::int64_t longest_short_axis = 1 << 29;

// One of the neighbours of a coordinate.
struct Tap {
  Expr index;      // within the axis
  Expr is_inside;  // before it was brought there
  Expr weight;
};

// Reads an image between its pixels.
class Sampler {
 public:
  explicit Sampler(const Call& call)
      : method_(call.choice("method", {"nearest", "linear", "cubic", "lanczos"})),
        mode_(border_mode(call)),
        x_(call["x"]),
        type_(common_float({x_})),
        axes_(listed_axes(call, "axes", x_.rank())) {
    if (axes_.size() != 2) call.refuse("axes", "must list two axes: the rows, then the columns");
    if (x_.untyped()) x_ = cast(x_, type_);
    if (mode_.cval) mode_.cval = cast(mode_.cval, type_);
  }

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] const Axes& axes() const { return axes_; }
  [[nodiscard]] Shape shape_for(const Shape& size) const {
    return resampled_shape(x_, axes_, size);
  }

  // The coordinates have the result's shape.
  [[nodiscard]] Expr at(const Expr& row, const Expr& column) const {
    const std::vector<Tap> rows = taps(row, axes_[0]);
    const std::vector<Tap> columns = taps(column, axes_[1]);
    std::vector<Expr> lines;
    for (const Tap& down : rows) {
      std::vector<Expr> pixels;
      pixels.reserve(columns.size());
      for (const Tap& across : columns) pixels.push_back(pixel(down, across));
      lines.push_back(blend(pixels, columns));
    }
    const Expr value = blend(lines, rows);
    if (!mode_.cval || rows.size() <= 2) return value;
    // The weights add up to 1 only roughly, but the border must be exact.
    return where(any_inside(rows) & any_inside(columns), value, mode_.cval);
  }

 private:
  [[nodiscard]] std::vector<Tap> taps(const Expr& given, std::size_t axis) const {
    const bool is_short = less(x_.shape()[axis], longest_short_axis);
    const Type index_type = is_short ? Type::i32 : Type::i64;
    const Expr extent = typed(x_, x_.shape()[axis], index_type);
    // NaN goes far before the start.
    const double farthest = is_short ? 0x1p30 : 0x1p62;
    const Expr at = apply(Prim::fmin, {apply(Prim::fmax, {given, -farthest}), farthest});
    const Expr whole = apply(method_ == "nearest" ? Prim::rint : Prim::floor, {at});
    const auto tap = [&](std::int64_t offset, const Expr& weight) {
      const Expr index = cast(whole, index_type) + offset;
      const Type bits = unsigned_of_size(size_of(index_type));
      return Tap{within(index, extent, mode_.border), bitcast(index, bits) < cast(extent, bits),
                 weight};
    };
    if (method_ == "nearest") return {tap(0, {})};
    const Expr fraction = cast(at - whole, type_);
    if (method_ == "linear") return {tap(0, {}), tap(1, fraction)};

    const Interpolation curve = opencv_interpolation(method_);
    std::vector<Tap> all;
    Expr total;
    for (std::int64_t offset = 1 - curve.radius; offset <= curve.radius; ++offset) {
      const Expr weight = curve.weight(offset > 0 ? offset - fraction : fraction - offset);
      total = total ? total + weight : weight;
      all.push_back(tap(offset, weight));
    }
    if (curve.sums_to_one) return all;
    for (Tap& each : all) each.weight = each.weight * (1 / total);
    return all;
  }

  [[nodiscard]] Expr pixel(const Tap& row, const Tap& column) const {
    const Shape& shape = row.index.shape();
    std::vector<Expr> indices = coordinates(x_.pool(), shape);
    indices[axes_[0]] = row.index;
    indices[axes_[1]] = column.index;
    const Expr value = cast(remap(x_, indices, shape), type_);
    return mode_.cval ? where(row.is_inside & column.is_inside, value, mode_.cval) : value;
  }

  static Expr blend(const std::vector<Expr>& values, const std::vector<Tap>& taps) {
    if (values.size() == 1) return values[0];
    if (values.size() == 2) return multiply_add(taps[1].weight, values[1] - values[0], values[0]);
    Expr sum = values[0] * taps[0].weight;
    for (std::size_t at = 1; at < values.size(); ++at) {
      sum = multiply_add(values[at], taps[at].weight, sum);
    }
    return sum;
  }

  static Expr any_inside(const std::vector<Tap>& taps) {
    Expr any;
    for (const Tap& tap : taps) any = any ? any | tap.is_inside : tap.is_inside;
    return any;
  }

  std::string method_;
  BorderMode mode_;
  Expr x_;
  Type type_;
  Axes axes_;
};

using Matrix = std::array<std::array<Expr, 3>, 3>;

// The call's matrix of so many rows, as f64. An affine one gains its last row.
Matrix matrix_of(const Call& call, std::int64_t rows) {
  const Expr given = call["matrix"];
  if (!same(given.shape(), {rows, 3})) {
    call.refuse("matrix",
                fmt::format("must have the shape ({}, 3), not {}", rows, sample_of(given.shape())));
  }
  Matrix matrix;
  for (std::int64_t row = 0; row < 3; ++row) {
    for (std::int64_t column = 0; column < 3; ++column) {
      const Expr entry =
          row < rows ? pick(pick(given, 0, row), 0, column) : number(call.pool(), column / 2);
      matrix[row][column] = cast(entry, Type::f64);
    }
  }
  return matrix;
}

Matrix inverse_of(const Matrix& m) {
  Matrix inverse;
  for (std::size_t row = 0; row < 3; ++row) {
    for (std::size_t column = 0; column < 3; ++column) {
      const auto& [above, below] = std::tie(m[(column + 1) % 3], m[(column + 2) % 3]);
      const auto [left, right] = std::pair((row + 1) % 3, (row + 2) % 3);
      inverse[row][column] = above[left] * below[right] - above[right] * below[left];
    }
  }
  const Expr determinant =
      m[0][0] * inverse[0][0] + m[0][1] * inverse[1][0] + m[0][2] * inverse[2][0];
  require(not_equal(determinant, 0) & is_finite(determinant),
          "a warp's matrix must have an inverse");
  for (auto& row : inverse) {
    for (Expr& entry : row) entry = entry / determinant;
  }
  return inverse;
}

Expr warped(const Call& call, std::int64_t matrix_rows) {
  const Sampler sampler(call);
  const Matrix inverse = inverse_of(matrix_of(call, matrix_rows));
  const Shape shape = sampler.shape_for(output_size(call, 2));
  const Type type = sampler.type();
  const Expr row = cast(iota(call.pool(), shape, sampler.axes()[0]), type);
  const Expr column = cast(iota(call.pool(), shape, sampler.axes()[1]), type);
  const auto source = [&](std::size_t coordinate) {
    const auto& [across, down, shift] = inverse[coordinate];
    return multiply_add(cast(across, type), column,
                        multiply_add(cast(down, type), row, cast(shift, type)));
  };
  if (matrix_rows == 2) return sampler.at(source(1), source(0));
  const Expr depth = source(2);
  return sampler.at(source(1) / depth, source(0) / depth);
}

Expr remapped(const Call& call) {
  const Sampler sampler(call);
  const Expr map_x = call["map_x"];
  const Expr map_y = call["map_y"];
  const Shape size = broadcast_shapes(map_x.shape(), map_y.shape());
  if (size.size() != 2) {
    fail_shape(
        fmt::format("the maps must have the shape (height, width), not {}", sample_of(size)));
  }
  const Shape shape = sampler.shape_for(size);
  const auto source = [&](const Expr& map) {
    const Expr real = cast(map, map.untyped() ? sampler.type() : common_float({map}));
    return spread(broadcast_to(real, size), sampler.axes(), shape);
  };
  return sampler.at(source(map_y), source(map_x));
}

std::vector<OpParameter> parameters_with(OpParameter second, OpParameter third) {
  return {param::input("x", "The image, or an array of any rank."),
          std::move(second),
          std::move(third),
          param::option("method", "`\"nearest\"`, `\"linear\"`, `\"cubic\"` or `\"lanczos\"`.",
                        "\"linear\""),
          mode_parameter("\"constant\""),
          cval_parameter(),
          param::option("axes", "The rows and the columns; `[1, 2]` for a batch.", "[0, 1]")};
}

}  // namespace

void add_warps(Registry& registry) {
  const OpParameter size = param::option("size", "`[height, width]`. It may be a uniform.");
  define(
      registry,
      {"warp_affine", group::windows,
       "OpenCV's `warpAffine`. Coordinates and results have the promoted float type of `x`.",
       parameters_with(
           param::uniform("matrix", "2 by 3. It takes a pixel's `(x, y, 1)` to the result."), size),
       [](const Call& call) { return warped(call, 2); }});
  define(
      registry,
      {"warp_perspective", group::windows,
       "OpenCV's `warpPerspective`. Coordinates and results have the promoted float type of `x`.",
       parameters_with(
           param::uniform("matrix", "3 by 3. It takes a pixel's `(x, y, 1)` to the result."), size),
       [](const Call& call) { return warped(call, 3); }});
  define(registry,
         {"remap", group::windows,
          "OpenCV's `remap`: the image at the places that the maps give, in its promoted float "
          "type. A NaN there lies outside the image.",
          parameters_with(param::input("map_x", "For each pixel of the result, a column of `x`."),
                          param::input("map_y", "And a row.")),
          remapped});
}

}  // namespace perch::ops
