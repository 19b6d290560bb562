#include "ops/windows/neighbours.h"

#include <algorithm>

#include "core/ir/loop.h"
#include "ops/support/curve.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"
#include "ops/windows/arguments.h"

namespace perch::ops {
namespace {

constexpr std::int64_t longest_small_axis = 5;
constexpr std::int64_t most_small_taps = 27;
constexpr std::int64_t most_taps = std::int64_t{1} << 30;  // a loop counts its rounds in an i32

bool is_constant(const Expr& x) { return x.node().prim == Prim::constant; }

bool is_zero(const Expr& constant) { return equal(constant, 0).node().immediate != 0; }

bool collect_literals(const Argument& given, std::vector<Expr>& literals) {
  if (given.kind == Argument::Kind::expr) return is_constant(literals.emplace_back(given.expr));
  return std::ranges::all_of(
      given.items, [&](const Argument& item) { return collect_literals(item, literals); });
}

Expr fold_from(const WindowAxes& window, const TapIndex& outer, const Expr& initial,
               const std::function<Expr(const Expr&, const TapIndex&)>& step) {
  if (outer.size() == window.size()) return step(initial, outer);
  const auto inner = [&](const Expr& state, const Expr& position) {
    TapIndex tap = outer;
    tap.push_back(position);
    return fold_from(window, tap, state, step);
  };
  const std::int64_t size = window[outer.size()].size;
  return size == 1 ? inner(initial, number(initial.pool(), 0)) : fold(size, initial, inner);
}

}  // namespace

WindowAxes centred_window(const Call& call, const Axes& axes, const Dims& sizes) {
  const std::vector<BorderMode> modes = border_modes(call, axes.size());
  const Dims origins = integers_for_axes(call, "origin", axes.size(), -most_taps, most_taps);
  WindowAxes window;
  for (std::size_t at = 0; at < axes.size(); ++at) {
    const std::int64_t size = sizes[at];
    const std::int64_t before = size / 2 + origins[at];
    if (before < 0 || before >= size) {
      call.refuse("origin", fmt::format("must be from {} to {} for a window of {}, not {}",
                                        -(size / 2), (size - 1) / 2, size, origins[at]));
    }
    window.push_back({axes[at], size, -before, 1, modes[at]});
  }
  return window;
}

void require_one_mode(const Call& call) { static_cast<void>(border_mode(call)); }

std::int64_t tap_count(const WindowAxes& window) {
  std::int64_t count = 1;
  for (const WindowAxis& each : window) count = std::min(count * each.size, most_taps);
  return count;
}

Expr neighbour(const Expr& x, const WindowAxes& window, const TapIndex& tap, Type type) {
  std::vector<Expr> indices = coordinates(x.pool(), x.shape());
  bool moves = false;
  for (std::size_t at = 0; at < window.size(); ++at) {
    const WindowAxis& along = window[at];
    const Expr offset = cast(tap[at], Type::i64) * along.direction + along.first;
    moves = moves || !is_constant(offset) || !is_zero(offset);
    indices[along.axis] = indices[along.axis] + offset;
  }
  return moves ? view_at(x, indices, x.shape(), window[0].mode, type) : cast(x, type);
}

std::vector<TapIndex> taps_of(ExprPool& pool, const WindowAxes& window) {
  std::vector<TapIndex> taps{{}};
  for (const WindowAxis& along : window) {
    for (const TapIndex& outer : std::exchange(taps, {})) {
      for (std::int64_t k = 0; k < along.size; ++k) {
        taps.emplace_back(outer).push_back(number(pool, k));
      }
    }
  }
  return taps;
}

bool is_small(const WindowAxes& window) {
  const auto is_short = [](const WindowAxis& along) { return along.size <= longest_small_axis; };
  return std::ranges::all_of(window, is_short) && tap_count(window) <= most_small_taps;
}

Expr fold_taps(const WindowAxes& window, const Expr& initial,
               const std::function<Expr(const Expr&, const TapIndex&)>& step) {
  return fold_from(window, {}, initial, step);
}

Expr sum_of_neighbours(const Expr& x, const WindowAxes& window, Type type,
                       const std::function<Expr(const TapIndex&)>& weight, bool writes_out) {
  const auto add = [&](const Expr& sum, const TapIndex& tap) {
    const Expr factor = weight(tap);
    if (!factor) return sum;
    const Expr sample = neighbour(x, window, tap, type);
    if (!sum) return sample * factor;
    const bool is_one = is_constant(factor) && equal(factor, 1).node().immediate != 0;
    return is_one ? sum + sample : multiply_add(factor, sample, sum);
  };
  const Expr zeros = broadcast_to(typed(x, 0, type), x.shape());
  if (!writes_out && !is_small(window)) return fold_taps(window, zeros, add);
  Expr sum;
  for (const TapIndex& tap : taps_of(x.pool(), window)) sum = add(sum, tap);
  return sum ? sum : zeros;
}

TapArray::TapArray(const Call& call, std::string_view name, std::size_t rank) : array_(call[name]) {
  if (array_.rank() != rank) {
    fail_shape(fmt::format("{} must have {} {}, but its shape is {}", quote(name), rank,
                           rank == 1 ? "axis" : "axes", sample_of(array_.shape())),
               "it has one for each axis that is filtered, and axes= picks those");
  }
  for (const Size& extent : array_.shape()) {
    if (is_late(extent)) call.refuse(name, "must have a shape that is known before the run");
    shape_.push_back(fix(extent));
  }
  const std::int64_t count = element_count(fixed_shape(shape_)).sample();
  if (count == 0) call.refuse(name, "is empty");
  if (count > most_taps) call.refuse(name, fmt::format("has more than {} entries", most_taps));
  // A number in a list of lists stands for a whole row.
  if (!collect_literals(call.argument(name), literals_) || std::ssize(literals_) != count) {
    literals_.clear();
  }
}

Expr TapArray::literal_at(const TapIndex& tap) const {
  if (!is_literal() || !std::ranges::all_of(tap, is_constant)) return {};
  std::size_t flat = 0;
  for (std::size_t axis = 0; axis < tap.size(); ++axis) {
    flat = flat * shape_[axis] + tap[axis].node().immediate;
  }
  return literals_[flat];
}

bool TapArray::has_literal_zero() const { return std::ranges::any_of(literals_, is_zero); }

bool TapArray::is_literal_zero(const TapIndex& tap) const {
  const Expr literal = literal_at(tap);
  return literal && is_zero(literal);
}

Expr TapArray::at(const TapIndex& tap, Type type) const {
  if (const Expr literal = literal_at(tap)) return cast(literal, type);
  return tap.empty() ? cast(array_, type) : entry(array_, tap, type);
}

}  // namespace perch::ops
