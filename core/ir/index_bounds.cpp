#include "core/ir/index_bounds.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/ir/loop.h"

namespace perch {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();
// Within these, no sum or product wraps around or loses a digit.
constexpr double farthest = 0x1p44;
constexpr std::int64_t longest_step = 1 << 24;
constexpr int most_visits = 256;

// A value as `position * step + offset`, where `offset` lies within `start + [low, high]`.
struct Bounds {
  Expr offset;
  double low = -unbounded;
  double high = unbounded;
  Size start{};
  Expr position{};
  std::int64_t step = 0;
  // If not 0, the bounds hold only where this multiple of the position is within the extent.
  std::int64_t proviso = 0;

  [[nodiscard]] bool is_finite() const { return low >= -farthest && high <= farthest; }
  [[nodiscard]] bool is_number() const {
    return !position && start.is(0) && low == high && is_finite();
  }
};

class BoundsFinder {
 public:
  BoundsFinder(ExprPool& pool, const Size& extent) : pool_(pool), extent_(extent) {}

  Bounds find(ExprId id) {
    const Expr value(pool_, id);
    const ExprNode& node = value.node();
    if (!is_integer(node.type) || ++visits_ > most_visits) return of_type(value);
    if (node.prim == Prim::constant) {
      const auto number = from_word<double>(convert(node.immediate, node.type, Type::f64));
      return {value, number, number};
    }
    if (node.is_size_formula()) {
      return node.type == Type::i64 && !node.late ? Bounds{value, 0, 0, Size(pool_, id)}
                                                  : of_type(value);
    }
    const std::optional<Bounds> found = of_operation(value);
    if (!found) return of_type(value);
    if (node.type == Type::i64 || node.prim == Prim::window || node.prim == Prim::view)
      return *found;
    // A narrower type may wrap around, and a position may not fit it.
    const Bounds widest = of_type(value);
    const bool fits = !found->position && found->start.is(0) && found->low >= widest.low &&
                      found->high <= widest.high;
    return fits ? Bounds{value, found->low, found->high} : widest;
  }

 private:
  static Bounds of_type(const Expr& value) {
    const Type type = value.type();
    if (is_float(type) || size_of(type) == 8) return {value};
    return {value, static_cast<double>(lowest_of(type)), static_cast<double>(highest_of(type))};
  }

  std::optional<Bounds> of_operation(const Expr& value) {
    const ExprNode& node = value.node();
    const auto operand = [&](std::size_t at) { return find(node.args[at]); };
    switch (node.prim) {
      case Prim::iota: return Bounds{number(pool_, 0), 0, 0, 0, value, 1};
      case Prim::loop_round:
        if (pool_[node.args[0]].prim != Prim::constant) return std::nullopt;
        return Bounds{value, 0, static_cast<double>(trip_count(pool_, value.id()) - 1)};
      case Prim::cast:
        if (is_float(pool_[node.args[0]].type) || pool_[node.args[0]].type == Type::u64)
          return std::nullopt;
        return with_value(operand(0), value);
      case Prim::add: return sum(value, operand(0), operand(1));
      case Prim::sub: return sum(value, operand(0), scaled(operand(1), -1));
      case Prim::neg: return scaled(operand(0), -1);
      case Prim::mul: return product(operand(0), operand(1));
      case Prim::abs: return magnitude(value, operand(0));
      case Prim::min:
      case Prim::max: return extreme(value, operand(0), operand(1));
      case Prim::select: return either(value, operand(1), operand(2));
      case Prim::mod:
      case Prim::bit_and: {
        const Bounds limit = operand(1);
        if (!limit.is_number() || limit.low < 1) return std::nullopt;
        return Bounds{value, 0, node.prim == Prim::mod ? limit.low - 1 : limit.low};
      }
      case Prim::window: return of_window(value);
      case Prim::view: return of_view(value);
      default: return std::nullopt;
    }
  }

  static Expr wide(const Expr& offset) { return cast(offset, Type::i64); }

  // The same bounds for `value`, whose offset is whatever is left of it.
  static Bounds with_value(Bounds bounds, const Expr& value) {
    bounds.offset = bounds.position ? wide(value) - bounds.position * bounds.step : value;
    return bounds;
  }

  static std::optional<Bounds> sum(const Expr& value, const Bounds& a,
                                   const std::optional<Bounds>& b) {
    if (!b || !a.is_finite() || !b->is_finite()) return std::nullopt;
    if (a.position && b->position && a.position.id() != b->position.id()) return std::nullopt;
    const std::int64_t step = a.step + b->step;
    const std::int64_t proviso = std::max(a.proviso, b->proviso);
    if (step == 0 && proviso > 0) return std::nullopt;
    const Expr position = step == 0 ? Expr() : a.position ? a.position : b->position;
    return Bounds{position ? wide(a.offset) + wide(b->offset) : value,
                  a.low + b->low,
                  a.high + b->high,
                  a.start + b->start,
                  position,
                  step,
                  proviso};
  }

  static std::optional<Bounds> scaled(const Bounds& a, double by) {
    if (!a.is_finite() || by == 0 || std::abs(by * static_cast<double>(a.step)) > longest_step)
      return std::nullopt;
    const auto factor = static_cast<std::int64_t>(by);
    return Bounds{by == -1 ? -wide(a.offset) : wide(a.offset) * factor,
                  std::min(a.low * by, a.high * by),
                  std::max(a.low * by, a.high * by),
                  a.start * factor,
                  a.position,
                  a.step * factor,
                  a.proviso};
  }

  static std::optional<Bounds> product(const Bounds& a, const Bounds& b) {
    return b.is_number() ? scaled(a, b.low) : a.is_number() ? scaled(b, a.low) : std::nullopt;
  }

  // A position is never negative, so only what lies before the start is turned round.
  static std::optional<Bounds> magnitude(const Expr& value, Bounds a) {
    if (!a.is_finite() || !a.start.is(0) || a.step < 0) return std::nullopt;
    a.high = std::max(a.high, -a.low);
    return with_value(a, value);
  }

  static std::optional<Bounds> either(const Expr& value, Bounds a, const Bounds& b) {
    if (a.step != b.step || a.position.id() != b.position.id() || a.start != b.start)
      return std::nullopt;
    a.low = std::min(a.low, b.low);
    a.high = std::max(a.high, b.high);
    a.proviso = std::max(a.proviso, b.proviso);
    return with_value(a, value);
  }

  std::optional<Bounds> extreme(const Expr& value, Bounds a, Bounds b) {
    const bool is_max = value.node().prim == Prim::max;
    if (b.position && !a.position) std::swap(a, b);
    if (!a.start.is(0) || a.step < 0) return std::nullopt;
    if (a.position.id() == b.position.id() && a.step == b.step && b.start.is(0)) {
      a.low = is_max ? std::max(a.low, b.low) : std::min(a.low, b.low);
      a.high = is_max ? std::max(a.high, b.high) : std::min(a.high, b.high);
      a.proviso = std::max(a.proviso, b.proviso);
    } else if (!a.position || b.position) {
      return std::nullopt;
    } else if (is_max) {
      if (!b.start.is(0)) return std::nullopt;
      a.high = std::max(a.high, b.high);
    } else {
      a.low = std::min(a.low, past_last(b.offset.id()));
      a.proviso = std::max(a.proviso, a.step);
    }
    return with_value(a, value);
  }

  // The least that `limit` lies past the axis's last position.
  [[nodiscard]] double past_last(ExprId limit) const {
    const ExprNode& node = pool_[limit];
    const auto number_in = [&](ExprId id) {
      return static_cast<double>(from_word<std::int64_t>(pool_[id].immediate));
    };
    if (node.type != Type::i64 || !node.is_size_formula()) return -unbounded;
    if (limit == extent_.id(pool_)) return 1;
    if (node.prim == Prim::constant && extent_.is_fixed()) {
      return number_in(limit) - static_cast<double>(extent_.sample() - 1);
    }
    if (node.prim == Prim::max) return past_last(node.args[0]);
    if (node.prim != Prim::add || pool_[node.args[1]].prim != Prim::constant) return -unbounded;
    const double shift = number_in(node.args[1]);
    return std::abs(shift) <= farthest ? past_last(node.args[0]) + shift : -unbounded;
  }

  // A window's index that has been spread over more axes is as near as it was.
  std::optional<Bounds> of_window(const Expr& value) {
    const Window window = parts_of_window(pool_, value.node());
    const bool keeps_bounds = window.border == Border::inside || window.border == Border::nearest;
    if (!keeps_bounds || window.extent.id() != extent_.id(pool_) || window.step < 0 ||
        !window.low.is_fixed() || !window.high.is_fixed()) {
      return std::nullopt;
    }
    return with_value({{},
                       std::min<double>(window.low.sample(), 0),
                       std::max<double>(window.high.sample(), 0),
                       0,
                       window.position,
                       window.step,
                       window.step},
                      value);
  }

  std::optional<Bounds> of_view(const Expr& value) {
    const ExprNode& view = value.node();
    Bounds source = find(view.args[0]);
    if (source.position) {
      const std::size_t skipped = pool_[view.args[0]].shape.size() - source.position.rank();
      const std::size_t axis = source.position.node().immediate;
      const Expr position(pool_, view.args[1 + skipped + axis]);
      if (position.node().prim != Prim::iota ||
          !has_whole_axis(source.position, pool_[view.args[0]].shape))
        return std::nullopt;
      source.position = position;
    }
    return with_value(source, value);
  }

  // False if broadcasting repeats the one position that it has.
  static bool has_whole_axis(const Expr& position, const Shape& shape) {
    const std::size_t axis = position.node().immediate;
    return !is_stretched(position.shape()[axis], shape[shape.size() - position.rank() + axis]);
  }

  ExprPool& pool_;
  Size extent_;
  int visits_ = 0;
};

}  // namespace

std::optional<Window> bound_index(const Expr& index, const Size& extent) {
  if (index.rank() == 0) return std::nullopt;
  ExprPool& pool = index.pool();
  Bounds bounds = BoundsFinder(pool, extent).find(index.id());
  if (!bounds.position || !bounds.is_finite()) return std::nullopt;
  if (bounds.proviso > 0) {
    if (bounds.proviso > bounds.step) return std::nullopt;
    // Past the extent it may be anything, so it must not pass for one that cannot be negative.
    if (bounds.position.shape()[bounds.position.node().immediate] != extent || bounds.step != 1) {
      bounds.low = std::min(bounds.low, -1.0);
      if (!bounds.start.is_fixed() || bounds.start.sample() > 0) return std::nullopt;
    }
  }
  return Window{.position = bounds.position,
                .step = bounds.step,
                .offset = cast(bounds.offset, Type::i64),
                .low = bounds.start + static_cast<std::int64_t>(bounds.low),
                .high = bounds.start + static_cast<std::int64_t>(bounds.high),
                .extent = cast(number(pool, extent), Type::i64)};
}

}  // namespace perch
