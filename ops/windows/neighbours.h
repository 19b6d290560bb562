#pragma once
#include "ops/support/axes.h"
#include "ops/support/border.h"

// Going through the neighbours of each element. A tap is one position in the window.
namespace perch::ops {

// Along `axis`, tap k reads at the element's own position plus `first + k * direction`.
struct WindowAxis {
  std::size_t axis = 0;
  std::int64_t size = 1;
  std::int64_t first = 0;
  std::int64_t direction = 1;
  BorderMode mode{};
};
using WindowAxes = std::vector<WindowAxis>;

// SciPy's window of `sizes` along `axes`, with the call's `origin`, `mode` and `cval`.
[[nodiscard]] WindowAxes centred_window(const Call& call, const Axes& axes, const Dims& sizes);
// Refuses a list of modes, for a window that is not taken axis by axis.
void require_one_mode(const Call& call);

[[nodiscard]] std::int64_t tap_count(const WindowAxes& window);

// A tap's position along each axis of its window: integer scalars.
using TapIndex = std::vector<Expr>;

// What `tap` reads of `x`, as `type`.
[[nodiscard]] Expr neighbour(const Expr& x, const WindowAxes& window, const TapIndex& tap,
                             Type type);

// All the taps, in C order, as constants.
[[nodiscard]] std::vector<TapIndex> taps_of(ExprPool& pool, const WindowAxes& window);

// Whether its taps are better written out than left to a loop. Only those can share their work with
// other windows outside a GPU's tiles, but they make for more code.
[[nodiscard]] bool is_small(const WindowAxes& window);

// `state = step(state, tap)` for each tap in C order, in loops.
[[nodiscard]] Expr fold_taps(
    const WindowAxes& window, const Expr& initial,
    const std::function<Expr(const Expr& state, const TapIndex& tap)>& step);

// The sum of `weight(tap) * neighbour` in `type`, by fused multiply-adds from the first tap to the
// last. Taps with no weight are left out, and then `writes_out` must be true.
[[nodiscard]] Expr sum_of_neighbours(const Expr& x, const WindowAxes& window, Type type,
                                     const std::function<Expr(const TapIndex& tap)>& weight,
                                     bool writes_out = false);

// An array with an entry for each tap, such as weights or a footprint.
class TapArray {
 public:
  // Throws unless the parameter has `rank` axes and an entry.
  TapArray(const Call& call, std::string_view name, std::size_t rank);

  [[nodiscard]] const Expr& array() const { return array_; }
  [[nodiscard]] const Dims& shape() const { return shape_; }
  // Whether it is a list of numbers in the formula, and if so, whether one of those is 0.
  [[nodiscard]] bool is_literal() const { return !literals_.empty(); }
  [[nodiscard]] bool has_literal_zero() const;
  [[nodiscard]] bool is_literal_zero(const TapIndex& tap) const;
  [[nodiscard]] Expr at(const TapIndex& tap, Type type) const;

 private:
  [[nodiscard]] Expr literal_at(const TapIndex& tap) const;

  Expr array_;
  Dims shape_;
  std::vector<Expr> literals_;  // in C order
};

}  // namespace perch::ops
