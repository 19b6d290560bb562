// SciPy's filters that pick one of each element's neighbours by its rank.
#include <cmath>

#include "core/ir/loop.h"
#include "ops/support/declare.h"
#include "ops/support/network.h"
#include "ops/support/sort_keys.h"
#include "ops/support/values.h"
#include "ops/windows/arguments.h"
#include "ops/windows/neighbours.h"

namespace perch::ops {
namespace {

constexpr std::int64_t most_taps_in_network = 81;
constexpr std::int64_t most_taps_in_median = 65'535;  // they are counted in a u16
// From this length, two passes of about its square root each are worth storing the first.
constexpr std::int64_t shortest_in_two_passes = 64;

// The elements that a filter takes around each one: a box, or those in it that `footprint` marks.
struct Neighbourhood {
  explicit Neighbourhood(const Call& call) {
    const Axes axes = listed_axes(call, "axes", call["x"].rank());
    if (!call.has("footprint")) {
      window = centred_window(call, axes,
                              integers_for_axes(call, "size", axes.size(), 1, longest_window));
      return;
    }
    const TapArray& marks = footprint.emplace(call, "footprint", axes.size());
    window = centred_window(call, axes, marks.shape());
    if (marks.is_literal() && !marks.has_literal_zero()) {
      footprint.reset();
      return;
    }
    require_one_mode(call);
    count = fold_taps(window, typed(marks.array(), 0, Type::i32),
                      [&](const Expr& sum, const TapIndex& tap) { return sum + has(tap); });
    if (marks.is_literal() && written_out(call["x"]).empty()) {
      call.refuse("footprint", "marks no element");
    }
    require(count > 0, "\"footprint\" marks no element");
  }

  [[nodiscard]] Expr has(const TapIndex& tap) const { return footprint->at(tap, Type::boolean); }

  // For a box, or a footprint that is a literal.
  [[nodiscard]] std::vector<Expr> written_out(const Expr& x) const {
    std::vector<Expr> values;
    for (const TapIndex& tap : taps_of(x.pool(), window)) {
      if (footprint && footprint->is_literal_zero(tap)) continue;
      values.push_back(neighbour(x, window, tap, x.type()));
    }
    return values;
  }

  WindowAxes window;
  std::optional<TapArray> footprint;
  Expr count;  // of the elements that it marks
};

Expr extreme_of(const std::vector<Expr>& values, Prim pick) {
  Expr result = values[0];
  for (std::size_t at = 1; at < values.size(); ++at) result = apply(pick, {result, values[at]});
  return result;
}

// An array like `x` of the value that `pick` never prefers.
Expr last_choice(const Expr& x, Prim pick) {
  const Type type = common_type({x, x});
  const bool is_top = pick == Prim::min;
  const Expr lowest = typed(x, is_float(type) ? Arg(-infinity) : Arg(lowest_of(type)), type);
  return broadcast_to(!is_top ? lowest : is_float(type) ? -lowest : ~lowest, x.shape());
}

Expr extreme_in_loop(const Expr& x, const WindowAxis& along, Prim pick) {
  return fold_taps({along}, last_choice(x, pick), [&](const Expr& best, const TapIndex& tap) {
    return apply(pick, {best, neighbour(x, {along}, tap, x.type())});
  });
}

Expr extreme_along(const Expr& x, const WindowAxis& along, Prim pick) {
  if (is_small({along})) {
    std::vector<Expr> values;
    for (const TapIndex& tap : taps_of(x.pool(), {along})) {
      values.push_back(neighbour(x, {along}, tap, x.type()));
    }
    return extreme_of(values, pick);
  }
  // A long window is covered by short ones. Those are symmetric, so they commute with every border.
  const auto radius = static_cast<std::int64_t>(std::sqrt(along.size)) / 2;
  if (along.size < shortest_in_two_passes ||
      std::min(-along.first, along.first + along.size - 1) < radius) {
    return extreme_in_loop(x, along, pick);
  }
  const std::int64_t part = 2 * radius + 1;
  const Expr parts = extreme_in_loop(x, {along.axis, part, -radius, 1, along.mode}, pick);
  // One whose centre is outside still covers some of the array, as that at the nearest end does.
  WindowAxis centres = along;
  centres.mode.cval = {};
  const auto add_part = [&](const Expr& best, const Expr& round) {
    const Expr start = minimum(cast(round, Type::i64) * part, along.size - part);
    return apply(pick, {best, neighbour(parts, {centres}, {start + radius}, parts.type())});
  };
  return fold(groups_of(part, along.size).sample(), last_choice(x, pick), add_part);
}

Expr extreme(Expr x, const Neighbourhood& near, Prim pick) {
  if (!near.footprint) {
    for (const WindowAxis& along : near.window) x = extreme_along(x, along, pick);
    return x;
  }
  if (near.footprint->is_literal()) return extreme_of(near.written_out(x), pick);
  return fold_taps(near.window, last_choice(x, pick), [&](const Expr& best, const TapIndex& tap) {
    const Expr sample = neighbour(x, near.window, tap, x.type());
    return where(near.has(tap), apply(pick, {best, sample}), best);
  });
}

// What no rank needs is never computed.
std::vector<Expr> in_order(const std::vector<Expr>& values) {
  std::vector<Expr> sorted = sorted_by_network(values);
  if (values.size() == 3) {
    // The network's own way to the greatest of three costs more where only that is needed.
    sorted[2] = extreme_of(values, Prim::max);
  }
  return sorted;
}

// Each column of the box is sorted once, for all the elements whose box holds it. With its rows
// then sorted too, most entries are known to lie above or below the median.
Expr median_of_small_box(const Expr& x, const WindowAxes& window) {
  const WindowAxes down(window.begin(), window.end() - 1);
  const WindowAxes across{window.back()};
  std::vector<Expr> column;
  for (const TapIndex& tap : taps_of(x.pool(), down)) {
    column.push_back(neighbour(x, down, tap, x.type()));
  }
  column = in_order(column);

  const std::int64_t height = std::ssize(column);
  const std::int64_t width = across[0].size;
  const std::int64_t below = height * width / 2;
  const std::int64_t above = height * width - 1 - below;
  std::int64_t rank = below;
  std::vector<Expr> candidates;
  for (std::int64_t i = 0; i < height; ++i) {
    std::vector<Expr> row;
    for (const TapIndex& tap : taps_of(x.pool(), across)) {
      row.push_back(neighbour(column[i], across, tap, x.type()));
    }
    row = in_order(row);
    for (std::int64_t j = 0; j < width; ++j) {
      if ((height - i) * (width - j) - 1 > above) {
        --rank;
      } else if ((i + 1) * (j + 1) - 1 <= below) {
        candidates.push_back(row[j]);
      }
    }
  }
  return in_order(candidates)[rank];
}

// Finds the median's key bit by bit, from the top, by counting the neighbours below a guess.
Expr median_by_counting(const Expr& x, const Neighbourhood& near) {
  const SortKeys order(x.type());
  const Expr keys = order.key_of(x);
  const Type type = keys.type();
  WindowAxes window = near.window;
  for (WindowAxis& along : window) {
    if (along.mode.cval) along.mode.cval = order.key_of(cval_as(along.mode, x.type()));
  }
  const std::int64_t taps = tap_count(window);
  const Type counter = promote(type, taps <= highest_of(Type::u8) ? Type::u8 : Type::u16);
  const Expr rank = cast((near.footprint ? near.count : number(x.pool(), taps)) >> 1, counter);
  const auto bits = static_cast<std::int64_t>(8 * size_of(type));
  const auto zeros = [&](Type of) { return broadcast_to(typed(x, 0, of), x.shape()); };
  const Expr key = fold(bits, zeros(type), [&](const Expr& found, const Expr& round) {
    const Expr guess = found | typed(x, 1, type) << cast(bits - 1 - round, type);
    const Expr lower = fold_taps(window, zeros(counter), [&](const Expr& sum, const TapIndex& tap) {
      const Expr is_lower = neighbour(keys, window, tap, type) < guess;
      return sum + cast(near.footprint ? is_lower & near.has(tap) : is_lower, counter);
    });
    return where(lower <= rank, guess, found);
  });
  if (!is_float(x.type())) return order.value_of(key);
  const Expr greatest = extreme(x, near, Prim::max);
  return where(is_nan(greatest), greatest, order.value_of(key));
}

Expr median(const Call& call) {
  const Expr x = call["x"];
  require_one_mode(call);
  Neighbourhood near(call);
  const std::int64_t taps = tap_count(near.window);
  if (taps > most_taps_in_median) {
    call.refuse(call.has("footprint") ? "footprint" : "size",
                fmt::format("gives a window of more than {} elements", most_taps_in_median));
  }
  if (!near.footprint) {
    std::erase_if(near.window, [](const WindowAxis& along) { return along.size == 1; });
    std::ranges::sort(near.window, {}, &WindowAxis::axis);
    if (near.window.empty()) return x;
    if (taps <= most_taps_in_network) return cast(median_of_small_box(x, near.window), x.type());
  } else if (near.footprint->is_literal()) {
    const std::vector<Expr> values = near.written_out(x);
    if (std::ssize(values) <= most_taps_in_network) {
      return cast(in_order(values)[values.size() / 2], x.type());
    }
  }
  return cast(median_by_counting(x, near), x.type());
}

}  // namespace

void add_rank_filters(Registry& registry) {
  OpParameter footprint = param::table(
      "footprint", "In place of `size`: an array that is true for the elements that count.");
  footprint.default_value = "None";
  const std::vector<OpParameter> parameters{
      param::input("x", "The array."),
      param::option("size", "The side of a box: one, or one for each axis.", "3"),
      axes_parameter(),
      mode_parameter(),
      cval_parameter(),
      origin_parameter(),
      footprint};
  const auto picking = [](Prim pick) {
    return [pick](const Call& call) {
      const Expr x = call["x"];
      return cast(extreme(x, Neighbourhood(call), pick), x.type());
    };
  };
  define(registry, {"minimum_filter", group::windows,
                    "The least element around each one: an erosion. A NaN among them gives NaN.",
                    parameters, picking(Prim::min)});
  define(registry, {"maximum_filter", group::windows,
                    "The greatest element around each one: a dilation. A NaN among them gives NaN.",
                    parameters, picking(Prim::max)});
  define(registry, {"median_filter", group::windows,
                    "The middle element around each one, or the upper of two. A NaN among them "
                    "gives NaN.",
                    parameters, median});
}

}  // namespace perch::ops
