#include "planner/arrays/repeats.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/base/text.h"
#include "core/ir/analysis/footprint.h"
#include "core/ir/loop.h"
#include "core/ir/window.h"
#include "planner/plan/costs.h"
#include "planner/plan/size_class.h"

namespace perch::planner {
namespace {

// Of one array's code in one kernel.
constexpr std::size_t most_copies = 32;
// Borders keep apart the ways to one neighbour, but only at the edge of a window's tiles.
constexpr std::size_t most_copies_at_edge = 128;
constexpr double most_shifts = 64;
// Shares of a smaller view add up to 1 only roughly.
constexpr double about_once = 1.001;
// Under the window schedule work is shared among about this many columns, and among all rows.
constexpr double shared_columns = 32;
// The edge of an image shares nothing, and tests each index.
constexpr double edge_factor = 2;

// How the kernels read one array.
struct Reads {
  // For each position, by a hash of the views that lead there: how often an element is computed.
  std::map<Word, double> positions;
  bool are_shifts = true;  // along the last two axes, in kernels that may take the window schedule
  std::array<std::int64_t, 2> low{};  // of those shifts: along the columns, and the rows
  std::array<std::int64_t, 2> high{};
  double redone = 0;  // for each element, by the arrays between this one and the kernel's result
  double shared_redone = 0;  // the same, under the window schedule

  void add(const Reads& other) {
    const bool is_first = positions.empty();
    for (const auto& [position, times] : other.positions) {
      if (positions.size() > most_copies_at_edge) break;
      positions[position] = std::max(positions[position], times);
    }
    are_shifts = are_shifts && other.are_shifts;
    for (const std::size_t axis : {0, 1}) {
      low[axis] = is_first ? other.low[axis] : std::min(low[axis], other.low[axis]);
      high[axis] = is_first ? other.high[axis] : std::max(high[axis], other.high[axis]);
    }
    redone = std::max(redone, other.redone);
    shared_redone = std::max(shared_redone, other.shared_redone);
  }

  [[nodiscard]] double times() const {
    double sum = 0;
    for (const auto& [position, times] : positions) sum += times;
    return sum;
  }
  [[nodiscard]] double span(std::size_t axis) const {
    return static_cast<double>(high[axis] - low[axis]);
  }
};

Word mixed(Word a, Word b) {
  const Word product = (a ^ b ^ 0x632BE59BD9B4E019U) * 0x9E3779B97F4A7C15U;
  return product ^ product >> 29U;
}

class RepeatFinder {
 public:
  RepeatFinder(const Problem& problem, const std::vector<Traits>& traits,
               std::vector<Timing> timings)
      : problem_(problem), pool_(problem.pool), traits_(traits), timings_(std::move(timings)) {}

  std::vector<Timing> run() {
    for (const TypedOutput& output : problem_.typed.outputs) {
      reads_[output.expr.id()].add(reads_of_result(output.expr.id()));
    }
    for (ExprId id = next_id<ExprId>(timings_); --id >= 0;) {
      if (!traits_[id].live || pool_[id].is_size_formula()) continue;
      Reads reads = std::move(reads_[id]);
      reads_.erase(id);
      if (traits_[id].is_viewed && timings_[id].keep == Timing::Keep::nothing) place(id, reads);
      if (timings_[id].keep == Timing::Keep::for_all) reads = reads_of_result(id);
      pass_on(id, reads);
    }
    for (ExprId id{}; id < std::ssize(timings_); ++id) inherit_need_of_window(id);
    return std::move(timings_);
  }

 private:
  [[nodiscard]] Reads reads_of_result(ExprId id) const {
    const ExprNode& node = pool_[id];
    return {.positions = {{0, 1}},
            .are_shifts = problem_.chains_windows && !is_whole_array_step(node.prim) &&
                          problem_.suits_window(without_channels(node.shape),
                                                typical_length(problem_.size_class))};
  }

  // The share of a kernel's elements that lie within the shifts' reach of a border.
  [[nodiscard]] double edge_share(ExprId id, const Reads& reads) const {
    const Dims dims = sample_of(without_channels(pool_[id].shape));
    double share = 0;
    for (std::size_t axis = 0; axis < std::min<std::size_t>(dims.size(), 2); ++axis) {
      share += reads.span(axis) / std::max(static_cast<double>(dims[dims.size() - 1 - axis]), 1.0);
    }
    return share;
  }

  // An array that sums up a larger one is the cheaper of the two to store, so it answers for all
  // the samples behind it.
  [[nodiscard]] double cost_of_repeat(const Traits& traits) const {
    return traits.cost_since_view +
           (traits.samples - 1) * (problem_.target.costs->lookup + traits.cost);
  }

  void place(ExprId id, Reads& reads) {
    const double times = reads.times();
    const double cost = cost_of_repeat(traits_[id]);
    if (!is_storable(problem_, traits_[id], id) || suits_host(problem_, traits_[id], id) ||
        (times <= about_once && reads.positions.size() <= most_copies)) {
      return;
    }
    const double shared_times = std::min(
        times, 1 + reads.span(0) / shared_columns + edge_factor * times * edge_share(id, reads));
    reads.redone += (times - 1) * cost;
    reads.shared_redone += (shared_times - 1) * cost;

    const Costs& costs = *problem_.target.costs;
    const bool shares = reads.are_shifts && times * cost <= costs.window_instructions;
    const double redone = shares ? reads.shared_redone : reads.redone;
    const bool has_few_shifts = shares && (reads.span(0) + 1) * (reads.span(1) + 1) <= most_shifts;
    Timing& timing = timings_[id];
    if (reads.positions.size() > (has_few_shifts ? most_copies_at_edge : most_copies)) {
      timing.keep = Timing::Keep::for_all;
      timing.reason = fmt::format("it is read at more than {} positions", most_copies);
    } else if (redone > costs.redone_work) {
      timing.keep = Timing::Keep::for_all;
      timing.reason = fmt::format(
          "it is read {:.0f} times, and computing it again would add {:.0f} operations to each "
          "element",
          times, redone);
    } else {
      timing.needs_window = reads.redone > costs.redone_work;
      timing.reason =
          fmt::format("it is read {:.0f} times{}, which adds {:.0f} operation{} to each element",
                      times, timing.needs_window ? " by neighbours that share it" : "", redone,
                      std::round(redone) == 1 ? "" : "s");
    }
  }

  void pass_on(ExprId id, const Reads& reads) {
    const ExprNode& node = pool_[id];
    for (std::size_t position = 0; position < node.args.size(); ++position) {
      const ExprId arg = node.args[position];
      if (pool_[arg].shape.empty()) continue;
      if (position == 0 && kind_of(node.prim) == PrimKind::view) {
        reads_[arg].add(through_view(id, reads));
      } else {
        reads_[arg].add(reads);
      }
    }
  }

  [[nodiscard]] Reads through_view(ExprId id, Reads reads) const {
    const ExprNode& view = pool_[id];
    const ExprNode& source = pool_[view.args[0]];
    const Shape from = without_channels(source.shape);
    const Shape to = without_channels(view.shape);
    const Footprint reaches = footprint(pool_, view, 0);
    // Plain shifts add up, so that two ways to one position meet there.
    Word shift = 0;
    bool is_plain = view.prim != Prim::reshape;
    for (std::size_t axis = 0; axis < from.size(); ++axis) {
      const std::optional<Reach>& reach = reaches[axis];
      const std::size_t back = from.size() - 1 - axis;
      // Picking a plane, or moving the axes that count planes, keeps each element's neighbours.
      const bool is_outer = back >= 2 && view.prim != Prim::reshape;
      if (is_outer && (reach ? reach->axis + 2 < to.size() && reach->axis + back + 1 != to.size() &&
                                   pool_[view.args[1 + axis]].prim == Prim::iota
                             : pool_[view.args[1 + axis]].is_size_formula())) {
        is_plain = false;
        continue;
      }
      if (!reach || reach->step != 1 || reach->axis + back + 1 != to.size() ||
          !reach->low.is_fixed() || !reach->high.is_fixed()) {
        reads.are_shifts = is_plain = false;
        continue;
      }
      const bool moves = !reach->low.is(0) || !reach->high.is(0);
      if (back < 2) {
        reads.low[back] += reach->low.sample();
        reads.high[back] += reach->high.sample();
      }
      reads.are_shifts = reads.are_shifts && (back < 2 || !moves);
      is_plain = is_plain && reach->low == reach->high && !has_border(pool_[view.args[1 + axis]]);
      shift += to_word(reach->low.sample()) * mixed(back, 0);
    }

    // A view of a part reads only so many of the elements.
    const double share = static_cast<double>(element_count(to).sample()) /
                         std::max(static_cast<double>(element_count(from).sample()), 1.0);
    const double rounds = executions(pool_, id) / std::max(executions(pool_, view.args[0]), 1.0);
    // Views of several arrays at the same indices lead to the same positions.
    Word way = view.prim == Prim::reshape ? to_word(id) : 0;
    for (const ExprId index : std::span(view.args).subspan(1)) way = mixed(way, index);
    std::map<Word, double> moved;
    for (const auto& [position, times] : reads.positions) {
      moved[is_plain ? position + shift : mixed(position, way)] =
          times * rounds * std::min(share, 1.0);
    }
    reads.positions = std::move(moved);
    return reads;
  }

  [[nodiscard]] bool has_border(const ExprNode& index) const {
    return index.prim == Prim::window && parts_of_window(pool_, index).border != Border::inside;
  }

  void inherit_need_of_window(ExprId id) {
    for (const ExprId arg : pool_[id].args) {
      if (timings_[arg].needs_window && timings_[arg].keep != Timing::Keep::for_all) {
        timings_[id].needs_window = true;
      }
    }
  }

  const Problem& problem_;
  ExprPool& pool_;
  const std::vector<Traits>& traits_;
  std::vector<Timing> timings_;
  std::unordered_map<ExprId, Reads> reads_;  // of the arrays that are still to be visited
};

}  // namespace

std::vector<Timing> store_costly_repeats(const Problem& problem, const std::vector<Traits>& traits,
                                         std::vector<Timing> timings) {
  return RepeatFinder(problem, traits, std::move(timings)).run();
}

bool reads_nearby(ExprPool& pool, const ExprNode& gather) {
  const auto is_near = [](const std::optional<Reach>& reach) { return reach && reach->step == 1; };
  return sample_of(gather.shape) == sample_of(pool[gather.args[0]].shape) &&
         std::ranges::all_of(footprint(pool, gather, 0), is_near);
}

}  // namespace perch::planner
