#include "ops/support/curve.h"

#include <algorithm>
#include <bit>

#include "core/ir/loop.h"
#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

constexpr std::int64_t most_entries = std::int64_t{1} << 30;  // so that a search stays in i32
constexpr std::int64_t whole_numbers_in_f32 = std::int64_t{1} << 24;

}  // namespace

Expr entry(const Expr& table, const std::vector<Expr>& indices, Type type) {
  // An untyped table is converted once, on the host; a typed one is placed as it is.
  return cast(gather(table.untyped() ? cast(table, type) : table, indices), type);
}

Curve::Curve(const Call& call, std::string_view name, Type type, const Expr& row)
    : name_(name), table_(call[name]), type_(type) {
  if (table_.rank() != 1 && !(row && table_.rank() == 2)) {
    fail_shape(
        fmt::format("{} must have one axis, but its shape is {}", quote(name),
                    sample_of(table_.shape())),
        table_.rank() == 2 ? "where the op has row=, that picks one row for each element" : "");
  }
  length_ = table_.shape().back();
  if (!is_late(length_)) length_ = fix(length_);
  if (is_empty(element_count(table_.shape()))) fail(fmt::format("{} is empty", quote(name)));
  if (length_.sample() > most_entries)
    fail(fmt::format("{} has more than {} entries", quote(name), most_entries));
  if (table_.rank() == 2) row_ = clamp_index(row, table_.shape()[0]);
}

Expr Curve::last() const { return typed(table_, maximum(length_ - 1, Size(0)), Type::i32); }

void Curve::require_entries() const {
  require(number(table_.pool(), length_) > 0, fmt::format("{} is empty", quote(name_)));
}

Expr Curve::operator[](const Arg& index) const {
  const Expr position = index.in(table_.pool());
  return row_ ? entry(table_, {row_, position}, type_) : entry(table_, {position}, type_);
}

std::int64_t at_most(const Size& length) {
  if (length.is_fixed()) return length.sample();
  // A power of two, so that one plan serves many lengths.
  const auto bound =
      static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(length.sample())));
  static_cast<void>(less(bound, length));
  return bound;
}

Type comparable_type(const Expr& x, const Expr& other) {
  return is_integer(x.type()) && is_integer(other.type()) ? x.type() : common_type({x, other});
}

bool is_empty_curve(const Expr& table) { return table.rank() == 1 && is_empty(table.shape()[0]); }

bool has_nothing_to_look_up(const Expr& x, const Expr& table) {
  return is_empty_curve(table) && is_empty(element_count(x.shape()));
}

OpParameter row_parameter() {
  return param::input(
      "row", "For a table of one curve a row: each element's row, such as `index(x, 1)`. Clamped.",
      "None");
}

Expr row_of(const Call& call, const std::vector<Expr>& tables) {
  if (!call.has("row")) return {};
  const Expr row = call["row"];
  if (is_float(row.type())) fail(fmt::format("\"row\" must be an integer, not {}", row.type()));
  if (std::none_of(tables.begin(), tables.end(), [](const Expr& t) { return t.rank() == 2; })) {
    fail_shape(
        fmt::format("\"row\" needs a table of two axes, one curve a row, but its shape is {}",
                    sample_of(tables.back().shape())));
  }
  return row.type() == Type::boolean ? cast(row, Type::i32) : row;
}

Expr is_rising(const Expr& table) {
  const std::size_t last = table.rank() - 1;
  const Size pairs = maximum(table.shape()[last] - 1, 0);
  if (pairs.is(0)) return truth(table.pool(), true);
  return narrow(table, last, 0, pairs) <= narrow(table, last, 1, pairs);
}

Expr count_leading(const Curve& curve, const std::function<Expr(const Expr&)>& test) {
  const auto most = static_cast<std::uint64_t>(at_most(curve.length()));
  const Expr length = typed(curve.table(), curve.length(), Type::i32);
  const Expr none = broadcast_to(typed(curve.table(), 0, Type::i32), test(curve[0]).shape());
  return fold(std::bit_width(most), none, [&](const Expr& count, const Expr& round) {
    const Expr tried = minimum(count + (std::bit_floor(most) >> round), length);
    const Expr index = curve.length().is_fixed() ? tried - 1 : maximum(tried - 1, 0);
    return where(test(curve[index]), tried, count);
  });
}

Cell locate(const Expr& x, const Expr& lo, const Expr& hi, const Size& knots, Type type) {
  const Type exact = at_most(knots) > whole_numbers_in_f32 ? Type::f64 : type;
  const Expr start = cast(lo, exact);
  const Expr span = cast(hi, exact) - start;
  require((span > 0) & is_finite(span), "a table's domain must be finite, with lo below hi");

  // Rounding the scale down would leave `hi` just short of the last knot.
  const Expr cells = number(x.pool(), maximum(knots - 1, Size(1)));
  const Expr rounded = cells / span;
  const Expr scale = where(span * rounded < cells, next_up(rounded), rounded);

  const Expr position = clamp((cast(x, exact) - start) * scale, 0, maximum(knots - 1, Size(0)));
  const Expr lower = cast(position, Type::i32);
  const Expr fraction = position - cast(lower, exact);
  return {lower, cast(apply(Prim::ceil, {position}), Type::i32), cast(fraction, type)};
}

Expr blend(const Cell& cell, const Expr& lower, const Expr& upper) {
  // An infinite entry stays infinite, as in NumPy's interp, where its slope would make it NaN.
  // Halves have the same digits, and their difference cannot overflow.
  const Expr half_rise = multiply_add(upper, 0.5, -(lower * 0.5));
  return multiply_add(cell.fraction + cell.fraction, where(is_finite(lower), half_rise, 0), lower);
}

}  // namespace perch::ops
