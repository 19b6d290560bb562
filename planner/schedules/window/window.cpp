#include "planner/schedules/window/window.h"

#include <algorithm>

#include "core/ir/walk.h"
#include "planner/cost/arithmetic.h"
#include "planner/kernels/affine.h"
#include "planner/plan/costs.h"
#include "planner/schedules/window/pair_columns.h"
#include "planner/schedules/window/share_lanes.h"

namespace perch::planner {
namespace {

constexpr std::int32_t vector_bytes = widest_unit;
constexpr std::int32_t word_bytes = 4;
// Coordinates and tasks are counted in an i32.
constexpr std::int64_t most_tiles = std::int64_t{1} << 30;
// Where a thread loads this many times what it stores, it takes three vectors. An odd number of
// them keeps the threads of a warp in different banks of the cache.
constexpr std::int32_t long_run_ratio = 6;
constexpr std::int32_t long_run_vectors = 3;
constexpr std::int64_t longest_shortest_strip = 16;
constexpr double least_long_strip = 4;
constexpr double narrower_cost_ratio = 1.15;
// A quarter of an SM's threads can have this many. The body's own are guessed from its work.
constexpr double usual_registers = 128;
constexpr double register_levels[] = {usual_registers, 168};
constexpr double work_a_register = 16;
constexpr double pointer_registers = 4;  // with its stride
constexpr double call_registers = 12;
// In additions: what a row costs a thread besides its work, and a run that it stores through shared
// memory. Shifting a loaded word into place takes one.
constexpr double row_cost = 8;
constexpr double exchange_cost = 24;
// A warp with a halo moves no whole lines of the cache, which shows where there is little work.
constexpr double halo_cost = 16;
// An element at the side of the interior costs this many of those above or below it.
constexpr double side_cost = 4;

// Whether an address follows the element's position, other than through the data there.
bool follows_position(const ExprPool& pool, ExprId address) {
  const IsLeaf is_data = [&](ExprId id) { return pool[id].prim == Prim::load; };
  return std::ranges::any_of(reachable(pool, {address}, is_data),
                             [&](ExprId id) { return pool[id].prim == Prim::coordinate; });
}

// Whether the flat schedule would move it an element at a time.
bool is_out_of_step(const Problem& problem, const Storage& storage, const Draft& draft,
                    const DataAccess& access) {
  if (storage.is_steady(access.buffer)) return false;
  if (!access.affine) return follows_position(problem.pool, access.address);
  const Dims strides = sample_of(access.affine->strides);
  const Dims dense = sample_of(dense_strides(draft.domain));
  const std::int64_t channels = strides[strides.size() - 1];
  // The cache puts whole words together as well as an exchange does.
  if (channels == 0 || (channels == 1 && access.written && access.bytes >= word_bytes))
    return false;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (!draft.domain[axis].is(1) && strides[axis] != dense[axis] * channels) return true;
  }
  const Shape& shape = storage.shape_of(access.buffer);
  const bool is_interleaved = has_channels(shape) && shape.back().is(channels);
  const std::int64_t offset = access.affine->offset.sample();
  return (channels != 1 && !is_interleaved) ||
         (offset - offset % channels) * access.bytes % vector_bytes != 0;
}

struct TilePlan {
  DelayedTile delayed;
  Interior interior;
  double run_registers = 0;
  double delay_registers = 0;
  double moves = 0;    // for each row: along the delay lines, and for want of alignment
  double work = 0;     // in additions
  double warps = 0;    // across a plane, for each that it would take with no halo
  bool calls = false;  // a routine, as a division does for its rare cases

  [[nodiscard]] double elements() const { return delayed.window.rows * delayed.window.columns; }
  [[nodiscard]] double registers_when_ahead() const { return 2 * run_registers + delay_registers; }
  [[nodiscard]] double registers() const {
    const auto pointers =
        static_cast<double>(delayed.window.reads.size() + delayed.window.writes.size());
    return registers_when_ahead() + pointer_registers * pointers + work / work_a_register +
           (calls ? call_registers : 0);
  }
  [[nodiscard]] double cost() const {
    return (row_cost + work + moves + run_registers + delay_registers / word_bytes) * warps /
           elements();
  }
  // Long strips repay their warm-up, and short ones fill the GPU.
  [[nodiscard]] std::int64_t shortest_strip() const {
    return std::clamp<std::int64_t>(std::int64_t{2} * delayed.window.warm_up, 1,
                                    longest_shortest_strip);
  }
};

TilePlan measured(const Problem& problem, const Storage& storage, const Draft& draft,
                  const Tile& tile, DelayedTile delayed) {
  const ExprPool& pool = problem.pool;
  TilePlan tried{std::move(delayed), tile.interior};
  const WindowDraft& window = tried.delayed.window;
  const std::int64_t tiles =
      std::max<std::int64_t>(draft.domain.back().sample() / window.columns, 1);
  tried.warps = static_cast<double>(groups_of(window.storing_lanes(), tiles).sample()) /
                static_cast<double>(groups_of(warp_threads, tiles).sample());
  for (const WindowDraft::Run& run : window.reads) {
    const auto bytes = static_cast<std::int64_t>(size_of(storage[run.buffer].type));
    const std::int64_t unit = load_unit(run.column_stride * bytes);
    const bool is_shifted = !run.is_aligned && unit > bytes;
    const double words =
        static_cast<double>(run.length * bytes + (is_shifted ? unit : 0)) / word_bytes;
    tried.run_registers += words;
    tried.moves += is_shifted ? words : 0;
  }
  if (window.storing_lanes() < warp_threads) tried.moves += halo_cost;
  for (const WindowDraft::Run& run : window.writes) {
    tried.moves += run.is_direct(storage[run.buffer].type) ? 0 : exchange_cost;
  }
  for (const auto& [value, rows] : window.delays) {
    const double words = size_of(pool[value].type) > word_bytes ? 2 : 1;
    tried.delay_registers += rows * words;
    tried.moves += (rows - 1) * words;
  }
  for (const ExprId id : reachable(pool, values_of(window))) {
    const ExprNode& node = pool[id];
    tried.calls = tried.calls || (node.variation == Variation::element &&
                                  (node.prim == Prim::div || node.prim == Prim::sqrt));
    // The compiler merges these into the moves that take words apart and put them together.
    const bool is_free =
        node.prim == Prim::cast && is_integer(node.type) && is_integer(pool[node.args[0]].type);
    if (!node.is_size_formula() && !is_free)
      tried.work += std::min(instruction_cost(node.prim, node.type, problem.target),
                             problem.target.costs->divide);
  }
  return tried;
}

// The cheapest way through a tile of so many columns that fits a thread.
std::optional<TilePlan> best_with(const Problem& problem, const Storage& storage,
                                  const Draft& draft, std::int32_t columns) {
  const Costs& costs = *problem.target.costs;
  const std::optional<Tile> tile = write_out_tile(problem, storage, draft, columns);
  if (!tile) return std::nullopt;
  std::optional<TilePlan> best;
  const auto consider = [&](DelayedTile delayed) {
    TilePlan tried = measured(problem, storage, draft, *tile, std::move(delayed));
    const bool fits = tried.run_registers + tried.delay_registers <= costs.window_registers &&
                      tried.work <= costs.window_instructions;
    if (fits && (!best || tried.cost() < best->cost())) best = std::move(tried);
  };
  for (const Direction direction : {Direction::down, Direction::up, Direction::none}) {
    std::optional<DelayedTile> delayed = add_delay_lines(problem, storage, *tile, direction);
    if (!delayed) return std::nullopt;
    const bool has_history = delayed->window.warm_up > 0;
    consider(*delayed);
    if (std::optional<WindowDraft> paired = pair_columns(problem.pool, delayed->window)) {
      consider({std::move(*paired), delayed->margin_before, delayed->margin_after});
    }
    if (std::optional<DelayedTile> shared = share_among_lanes(
            problem.pool, storage, std::move(*delayed), draft.domain.size() - 1)) {
      consider(std::move(*shared));
    }
    if (!has_history) break;
  }
  return best;
}

// Whether it leaves the GPU too few threads, for want of registers or of tiles.
bool is_too_wide(const Problem& problem, const Draft& draft, const TilePlan& tried) {
  const double threads =
      draft.typical_count / tried.elements() / static_cast<double>(tried.shortest_strip());
  return tried.registers() > usual_registers ||
         threads * 4 < problem.target.costs->strip_warps * warp_threads;
}

std::optional<TilePlan> best_tile(const Problem& problem, const Storage& storage,
                                  const Draft& draft, const std::vector<DataAccess>& accesses) {
  std::int32_t widest = 1;
  for (const DataAccess& access : accesses) {
    if (!storage.is_steady(access.buffer)) widest = std::max(widest, access.bytes);
  }
  std::int32_t columns = vector_bytes / widest;
  // Half a warp should have work.
  while (columns > 1 && draft.domain.back().sample() / columns < warp_threads / 2) columns /= 2;
  std::optional<TilePlan> best;
  for (; columns >= 1 && !best; columns /= 2) best = best_with(problem, storage, draft, columns);
  if (!best) return best;
  for (; columns * widest >= word_bytes && is_too_wide(problem, draft, *best); columns /= 2) {
    std::optional<TilePlan> narrower = best_with(problem, storage, draft, columns);
    if (!narrower || narrower->cost() > narrower_cost_ratio * best->cost()) break;
    best = std::move(narrower);
  }

  const WindowDraft& window = best->delayed.window;
  const auto is_long = [](const WindowDraft::Run& run) {
    return run.length >= long_run_ratio * run.column_stride;
  };
  if (window.reads.empty()) {
    // Gathers are cheapest where neighbouring threads take neighbouring elements.
    columns = std::max(word_bytes / widest, 1);
  } else if (window.delays.empty() && std::ranges::any_of(window.reads, is_long) &&
             draft.domain.back().sample() / (window.columns * long_run_vectors) >= warp_threads) {
    columns = window.columns * long_run_vectors;
  } else {
    return best;
  }
  std::optional<TilePlan> other = best_with(problem, storage, draft, columns);
  return other ? other : best;
}

// A few loads of 8 bytes each cost less than shifting them into place does.
bool is_better_flat(const Storage& storage, const TilePlan& tried,
                    const std::vector<DataAccess>& accesses) {
  constexpr std::size_t few_accesses = 8;
  const WindowDraft& window = tried.delayed.window;
  const auto is_shifted = [&](const WindowDraft::Run& run) {
    return !run.is_aligned && size_of(storage[run.buffer].type) > word_bytes;
  };
  return accesses.size() <= few_accesses &&
         std::ranges::all_of(accesses,
                             [](const DataAccess& one) { return one.affine.has_value(); }) &&
         window.warm_up > 0 && std::ranges::all_of(window.reads, is_shifted);
}

// What a wide load takes beyond its tile is also in range if there is a row above and below. This
// says whether those cost less than tiles to the left and right.
bool has_margin_rows(const Problem& problem, const Shape& domain, const DelayedTile& delayed) {
  const WindowDraft& window = delayed.window;
  if (domain.size() < 2) return false;
  const std::int64_t margin = std::max(delayed.margin_before, delayed.margin_after);
  const auto side_elements =
      static_cast<double>((delayed.margin_before + delayed.margin_after) * window.columns *
                          domain[domain.size() - 2].sample());
  return side_cost * side_elements >
             static_cast<double>(domain.back().sample() * 2 * window.rows) &&
         std::ranges::all_of(window.reads, [&](const WindowDraft::Run& run) {
           const Size distance = maximum(run.row_stride, run.row_stride * -1);
           return distance.sample() > margin * run.column_stride &&
                  problem.may_specialize(distance) && less(margin * run.column_stride, distance);
         });
}

std::map<GridSize, Size> grid_for(const Problem& problem, const Shape& domain,
                                  const TilePlan& chosen) {
  const Costs& costs = *problem.target.costs;
  const WindowDraft& window = chosen.delayed.window;
  const Size width = domain.back();
  const Size height = domain.size() > 1 ? domain[domain.size() - 2] : 1;
  const Size planes = element_count(
      {domain.begin(), domain.end() - std::min<std::ptrdiff_t>(std::ssize(domain), 2)});
  const std::int64_t by_rows = has_margin_rows(problem, domain, chosen.delayed) ? 1 : 0;
  const auto [top, bottom] = chosen.interior.range(Interior::rows, by_rows, by_rows);
  const auto [left, right] =
      chosen.interior.range(Interior::columns, (1 - by_rows) * chosen.delayed.margin_before,
                            (1 - by_rows) * chosen.delayed.margin_after);
  const Size warps_across = groups_of(window.storing_lanes(), right) * minimum(right - left, 1);

  const auto longest =
      static_cast<std::int64_t>(std::max({costs.strip_elements / chosen.elements(),
                                          costs.strip_ratio * window.warm_up, least_long_strip}));
  const Size even_share =
      planes * (bottom - top) * warps_across / static_cast<std::int64_t>(costs.strip_warps);
  const Size strips =
      groups_of(maximum(minimum(even_share, longest), chosen.shortest_strip()), bottom - top);
  const Size plane_edge = height * width - (bottom - top) * (right - left) *
                                               (std::int64_t{window.rows} * window.columns);
  const Size strip_rows = groups_of(strips, bottom - top);
  const Size cap_tasks =
      groups_of(warp_threads, planes * (height - (bottom - top) * window.rows) * width);
  const Size side_tasks =
      groups_of(warp_threads, strip_rows * window.rows * (width - (right - left) * window.columns));
  return {{GridSize::tasks, cap_tasks + planes * strips * maximum(warps_across, 1)},
          {GridSize::first_row, top},
          {GridSize::end_row, bottom},
          {GridSize::first_column, left},
          {GridSize::end_column, right},
          {GridSize::strip_rows, strip_rows},
          {GridSize::strips, strips},
          {GridSize::warps_across, warps_across},
          {GridSize::plane_edge, plane_edge},
          {GridSize::cap_tasks, cap_tasks},
          {GridSize::side_tasks, side_tasks}};
}

Launch launch_for(const Problem& problem, const Storage& storage, const TilePlan& chosen) {
  const Costs& costs = *problem.target.costs;
  const WindowDraft& window = chosen.delayed.window;
  Launch launch{
      .threads = static_cast<std::int32_t>(std::min(static_cast<std::int64_t>(costs.window_threads),
                                                    problem.target.limits.threads_per_block)),
      .vector_width = window.columns,
      .vectors = window.rows};
  // A few registers more than a level would cost a quarter or a third of the threads.
  const double* level = std::ranges::lower_bound(register_levels, chosen.registers());
  if (level != std::end(register_levels) && chosen.registers() >= *level * 3 / 4) {
    launch.blocks_per_sm = static_cast<std::int32_t>(
        static_cast<double>(problem.target.limits.registers_per_sm) / *level / launch.threads);
    launch.all_resident = launch.blocks_per_sm > 1;
  }
  // Written out once for each place on the longest delay line, a row moves nothing along them.
  for (const WindowDraft::Delay& delay : window.delays) {
    const std::int32_t rows = std::max(delay.rows, static_cast<std::int32_t>(costs.strip_unrolled));
    if (rows * chosen.work <= costs.window_instructions / 4)
      launch.unrolled = std::max(launch.unrolled, rows);
  }
  for (const WindowDraft::Run& run : window.writes) {
    if (run.is_direct(storage[run.buffer].type)) continue;
    const auto bytes = run.length * static_cast<std::int64_t>(size_of(storage[run.buffer].type));
    launch.exchange_bytes =
        std::max(launch.exchange_bytes, exchange_bytes_for(bytes, launch.threads));
  }
  return launch;
}

}  // namespace

bool try_window(const Problem& problem, const Storage& storage, Draft& draft) {
  if (!problem.suits_window(draft.domain, draft.typical_count) || !draft.row_widths.empty())
    return false;
  const std::vector<DataAccess> accesses = data_accesses(problem, storage, draft);
  const auto gains = [&](const DataAccess& access) {
    return is_out_of_step(problem, storage, draft, access);
  };
  if (!draft.needs_window && std::ranges::none_of(accesses, gains)) return false;
  std::optional<TilePlan> chosen = best_tile(problem, storage, draft, accesses);
  if (!chosen || (!draft.needs_window && is_better_flat(storage, *chosen, accesses))) return false;

  const Costs& costs = *problem.target.costs;
  std::map<GridSize, Size> grid = grid_for(problem, draft.domain, *chosen);
  const Launch launch = launch_for(problem, storage, *chosen);
  const Size width = draft.domain.back();
  const Size plane =
      draft.domain.size() > 1 ? width * draft.domain[draft.domain.size() - 2] : width;
  Size largest = grid.at(GridSize::tasks);
  for (const Size& extent : draft.domain) largest = maximum(largest, extent);
  const Size twice_edge = grid.at(GridSize::plane_edge) * 2;
  if (twice_edge.sample() >= plane.sample() || launch.exchange_bytes > most_exchange_bytes ||
      !less(largest, most_tiles))
    return false;
  if (problem.may_specialize(plane)) static_cast<void>(less(twice_edge, plane));

  WindowDraft& window = draft.window.emplace(std::move(chosen->delayed.window));
  if (draft.domain.size() > 1) {
    window.prefetch_rows = static_cast<std::int32_t>(costs.prefetch_rows);
    window.loads_ahead = chosen->registers_when_ahead() <= costs.window_registers;
  }
  draft.schedule = Schedule::window;
  draft.grid = std::move(grid);
  draft.launch = launch;
  if (draft.domain.size() == 1 && problem.size_class == SizeClass::large) {
    draft.launch.prefetch_elements = static_cast<std::int64_t>(costs.prefetch_bytes) / word_bytes;
  }
  return true;
}

}  // namespace perch::planner
