#include "planner/schedules/window/index_form.h"

#include <cmath>

#include "planner/arrays/problem.h"

namespace perch::planner {
namespace {

// Within this, no sum wraps around.
constexpr double largest_term = 0x1p48;

std::int64_t quotient_of(std::int64_t a, std::int64_t b) { return (Size(a) / b).sample(); }

double largest_of(const IndexForm& form) {
  const auto magnitude = [](std::int64_t number) { return std::abs(static_cast<double>(number)); };
  return std::max({magnitude(form.row_factor.sample()) * (1 + magnitude(form.row_shift)),
                   magnitude(form.column_factor.sample()), magnitude(form.constant)});
}

// Adds `term` to the base or to the constant.
void add_size(ExprPool& pool, IndexForm& form, const Size& term) {
  if (term.is_fixed()) {
    form.constant += term.sample();
  } else {
    form.base = pool.scalar(Prim::add, Type::i64, {form.base, term.id(pool)});
  }
}

// Whole rows count as a shift, so that equal work on different rows can be told.
MaybeForm normalised(ExprPool& pool, IndexForm form) {
  if (pool[form.base].prim == Prim::constant) {
    const auto number = from_word<std::int64_t>(pool[form.base].immediate);
    if (std::abs(static_cast<double>(number)) > largest_term) return std::nullopt;
    form.constant += number;
    form.base = pool.integer(0);
  }
  if (form.row_factor.is(0)) {
    form.row_shift = 0;
  } else if (form.row_factor.is_fixed() && form.column_factor.is(0)) {
    const std::int64_t rows = quotient_of(form.constant, form.row_factor.sample());
    form.row_shift += rows;
    form.constant -= rows * form.row_factor.sample();
  }
  return largest_of(form) <= largest_term ? MaybeForm(form) : std::nullopt;
}

}  // namespace

MaybeForm sum(ExprPool& pool, const IndexForm& a, const IndexForm& b) {
  if (a.row_factor.is(0) && !b.row_factor.is(0)) return sum(pool, b, a);
  const ExprNode& added = pool[b.base];
  const bool cancels = added.prim == Prim::neg && added.args[0] == a.base;
  IndexForm total{a.row_factor + b.row_factor, a.row_shift, a.column_factor + b.column_factor,
                  cancels ? pool.integer(0) : pool.scalar(Prim::add, Type::i64, {a.base, b.base}),
                  a.constant + b.constant};
  add_size(pool, total, b.row_factor * (b.row_shift - a.row_shift));
  return normalised(pool, total);
}

MaybeForm scaled(ExprPool& pool, const IndexForm& form, const Size& factor) {
  if (is_late(factor) ||
      std::max(largest_of(form), 1.0) * std::abs(static_cast<double>(factor.sample())) >
          largest_term) {
    return std::nullopt;
  }
  IndexForm product{form.row_factor * factor, form.row_shift, form.column_factor * factor,
                    factor.is(-1)
                        ? pool.scalar(Prim::neg, Type::i64, {form.base})
                        : pool.scalar(Prim::mul, Type::i64, {form.base, factor.id(pool)})};
  add_size(pool, product, factor * form.constant);
  return normalised(pool, product);
}

MaybeForm difference(ExprPool& pool, const IndexForm& a, const IndexForm& b, std::int64_t extra) {
  MaybeForm negated = scaled(pool, b, -1);
  if (!negated) return std::nullopt;
  negated->constant += extra;
  return sum(pool, a, *negated);
}

std::optional<Division> divided(ExprPool& pool, const IndexForm& form, std::int64_t divisor) {
  const auto divides = [&](const Size& factor) {
    return factor.is_fixed() && factor.sample() % divisor == 0;
  };
  if (divisor < 1 || form.base != pool.integer(0) || !divides(form.row_factor) ||
      !divides(form.column_factor)) {
    return std::nullopt;
  }
  const std::int64_t whole = quotient_of(form.constant, divisor);
  return Division{
      {form.row_factor / divisor, form.row_shift, form.column_factor / divisor, form.base, whole},
      form.constant - whole * divisor};
}

bool Interior::assume_nonnegative(const MaybeForm& form) {
  constexpr double least_share = 0.75;
  if (!form || form->follows_both()) return false;
  const ExprNode& base = (*pool_)[form->base];
  const Axis axis = form->row_factor.is(0) ? columns : rows;
  const Size& slope = axis == rows ? form->row_factor : form->column_factor;
  if (!slope.is_fixed() || !base.is_size_formula() || base.late) return false;
  const std::int64_t factor = slope.sample();
  const std::int64_t constant = form->constant + factor * form->row_shift;
  if (factor == 0) return base.prim == Prim::constant && constant >= 0;

  const auto extent = static_cast<double>(extents_[axis].sample());
  const double zero =
      -(static_cast<double>(from_word<std::int64_t>(base.sample)) + static_cast<double>(constant)) /
      static_cast<double>(factor);
  if ((factor > 0 ? extent - zero : zero + 1) < least_share * extent) return false;
  std::int64_t& least = conditions_.try_emplace({axis, factor, form->base}, constant).first->second;
  least = std::min(least, constant);
  return true;
}

Interior::Range Interior::range(Axis axis, std::int64_t before, std::int64_t after) const {
  Range range{0, extents_[axis]};
  for (const auto& [key, constant] : conditions_) {
    const auto& [along, factor, base] = key;
    if (along != axis) continue;
    const Size offset = Size(*pool_, base) + constant;
    if (factor > 0) {
      range.first = maximum(range.first, (factor - 1 - offset) / factor);
    } else {
      range.end = minimum(range.end, offset / -factor + 1);
    }
  }
  range.first = minimum(range.first + before, extents_[axis]);
  range.end = maximum(range.end - after, range.first);
  return range;
}

}  // namespace perch::planner
