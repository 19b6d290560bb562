#include "planner/schedules/window/delay_lines.h"

#include <algorithm>
#include <utility>

#include "core/ir/walk.h"
#include "planner/cost/arithmetic.h"
#include "planner/plan/costs.h"
#include "planner/schedules/window/alignment.h"

namespace perch::planner {
namespace {

// Elements between two reads that one run still takes along.
constexpr std::int64_t longest_gap = 8;
// Rows further apart than this are loaded again.
constexpr std::int64_t longest_history = 64;

// A value as `latest`, which is computed for every row, was so many rows ago.
struct AgedValue {
  ExprId latest = no_expr;
  std::optional<std::int64_t> age{};  // none if it is the same in all rows
};

class DelayLineMaker {
 public:
  DelayLineMaker(const Problem& problem, const Storage& storage, const Tile& tile,
                 Direction direction, const WindowDraft& first_try = {})
      : problem_(problem),
        pool_(problem.pool),
        storage_(storage),
        tile_(tile),
        direction_(direction) {
    window_.rows = tile.rows;
    window_.columns = tile.columns;
    window_.upwards = direction == Direction::up;
    for (const auto& [value, rows] : first_try.delays) known_rows_[value] = rows;
    for (const WindowDraft::Tap& tap : first_try.taps) {
      if (tap.is_delayed) ++known_taps_[first_try.delays[tap.source].value];
    }
  }

  std::optional<DelayedTile> run() {
    std::vector<ExprId> results;
    for (const Tile::Result& result : tile_.results) results.push_back(result.value);
    const std::vector<ExprId> body = reachable(pool_, results);
    add_reads(body);
    for (const ExprId id : body) {
      if (!values_.contains(id)) values_[id] = retimed(id);
    }
    if (!add_writes()) return std::nullopt;
    return DelayedTile{std::move(window_), margin_before_, margin_after_};
  }

 private:
  using Line = std::tuple<BufferId, ExprId, std::int64_t, ExprId, std::int64_t>;

  // Neighbours on one line differ only in their column, and in their row if `joins_rows`.
  [[nodiscard]] Line line_of(const Tile::Neighbour& neighbour, bool joins_rows) const {
    const IndexForm& form = neighbour.address;
    return {neighbour.buffer, form.row_factor.id(pool_), form.column_factor.sample(), form.base,
            joins_rows ? form.row_shift / longest_history : form.row_shift};
  }

  [[nodiscard]] const IndexForm& address_of(ExprId read) const {
    return tile_.neighbours.at(read).address;
  }

  [[nodiscard]] WindowDraft::Run run_at(const Tile::Neighbour& like, std::int64_t row_shift,
                                        std::int64_t first, std::int64_t length) const {
    const IndexForm& form = like.address;
    const Size offset = form.row_factor * row_shift + first;
    return {.buffer = like.buffer,
            .start = pool_.scalar(Prim::add, Type::i64, {form.base, offset.id(pool_)}),
            .row_stride = form.row_factor,
            .column_stride = static_cast<std::int32_t>(form.column_factor.sample()),
            .length = static_cast<std::int32_t>(length)};
  }

  void add_reads(const std::vector<ExprId>& body) {
    std::map<Line, std::multimap<std::int64_t, ExprId>> lines;
    for (const ExprId id : body) {
      if (pool_[id].prim != Prim::read) continue;
      lines[line_of(tile_.neighbours.at(id), direction_ != Direction::none)].emplace(
          address_of(id).constant, id);
    }
    for (const auto& [line, by_column] : lines) {
      std::vector<ExprId> reads;
      for (const auto& [column, read] : by_column) {
        if (!reads.empty() && column - address_of(reads.back()).constant > longest_gap) {
          add_read_run(std::exchange(reads, {}));
        }
        reads.push_back(read);
      }
      add_read_run(reads);
    }
  }

  // `reads` are in the order of their columns.
  void add_read_run(const std::vector<ExprId>& reads) {
    std::map<std::int64_t, std::pair<std::int64_t, std::int64_t>> columns_by_row;
    for (const ExprId read : reads) {
      const IndexForm& at = address_of(read);
      columns_by_row.try_emplace(at.row_shift, at.constant, 0).first->second.second = at.constant;
    }
    const std::int64_t top = columns_by_row.begin()->first;
    const std::int64_t bottom = columns_by_row.rbegin()->first;
    const std::int64_t newest = window_.upwards ? top : bottom;

    // From a whole unit on, so that the rows of an aligned array need no shifting.
    const Tile::Neighbour& like = tile_.neighbours.at(reads.front());
    const std::int64_t stride = like.address.column_factor.sample();
    const auto bytes = static_cast<std::int64_t>(size_of(storage_[like.buffer].type));
    const std::int64_t unit = load_unit(stride * bytes) / bytes;
    const std::int64_t first = like.address.constant & -unit;
    const std::int64_t length = (address_of(reads.back()).constant - first + unit) / unit * unit;
    const auto index = static_cast<std::int32_t>(window_.reads.size());
    WindowDraft::Run& run = window_.reads.emplace_back(run_at(like, newest, first, length));
    run.history = static_cast<std::int32_t>(bottom - top);
    run.is_aligned = is_aligned(problem_, storage_, run, unit * bytes);

    // How far past what is needed the loads go. A unit is as good as any element in it, if the
    // array is made of whole units.
    const bool has_whole_units =
        run.is_aligned && !run.row_stride.is(0) && storage_.is_dense(run.buffer) &&
        is_multiple(problem_, element_count(storage_.shape_of(run.buffer)).id(pool_), unit);
    const std::int64_t slack = has_whole_units ? 1 - unit : run.is_aligned ? 0 : unit - 1;
    for (const auto& [row, needed] : columns_by_row) {
      const std::int64_t before = needed.first - first + slack;
      const std::int64_t after = first + length - 1 - needed.second + slack;
      margin_before_ = std::max(margin_before_, (before + stride - 1) / stride);
      margin_after_ = std::max(margin_after_, (after + stride - 1) / stride);
    }
    window_.warm_up = std::max(window_.warm_up, run.history);
    for (const ExprId read : reads) {
      const IndexForm& at = address_of(read);
      values_[read].latest =
          tap({false, index, static_cast<std::int32_t>(at.constant - first)}, pool_[read].type);
      if (!at.row_factor.is(0)) values_[read].age = std::abs(at.row_shift - newest);
    }
  }

  ExprId tap(const WindowDraft::Tap& wanted, Type type) {
    const auto [entry, is_new] =
        taps_.try_emplace({wanted.is_delayed, wanted.source, wanted.at}, window_.taps.size());
    if (is_new) window_.taps.push_back(wanted);
    return pool_.add({.prim = Prim::read,
                      .type = type,
                      .immediate = entry->second,
                      .variation = Variation::element});
  }

  // The value, for work that is itself `age` rows old.
  ExprId seen_at(const AgedValue& value, std::int64_t age) {
    return delayed(value.latest, static_cast<std::int32_t>(value.age.value_or(age) - age));
  }

  // The operations that would make a value again from other delay lines, up to `most` and beyond.
  [[nodiscard]] std::int32_t work_to_remake(ExprId id, std::int32_t rows, std::int32_t most) const {
    const ExprNode& node = pool_[id];
    if (most < 1 || !is_elementwise(node.prim) || node.prim == Prim::call ||
        instruction_cost(node.prim, node.type, problem_.target) > problem_.target.costs->convert)
      return most + 1;
    std::int32_t work = 1;
    for (const ExprId arg : node.args) {
      const auto line = known_rows_.find(arg);
      const bool is_there = pool_[arg].variation != Variation::element ||
                            (line != known_rows_.end() && line->second >= rows);
      if (!is_there) work += work_to_remake(arg, rows, most - work);
    }
    return work;
  }

  ExprId delayed(ExprId latest, std::int32_t rows) {
    if (rows == 0 || pool_[latest].variation != Variation::element) return latest;
    // A long line that is read once costs more than a few operations do.
    const auto taps = known_taps_.find(latest);
    const bool is_spare =
        !known_rows_.empty() && rows > 1 && (taps == known_taps_.end() || taps->second == 1);
    if (is_spare && work_to_remake(latest, rows, 2 * rows) <= 2 * rows) {
      ExprNode node = pool_[latest];
      for (ExprId& arg : node.args) arg = delayed(arg, rows);
      pool_.set_owner(node.owner);
      return pool_.add(std::move(node));
    }
    const auto [line, is_new] = delays_.try_emplace(latest, window_.delays.size());
    if (is_new) window_.delays.push_back({latest});
    std::int32_t& longest = window_.delays[line->second].rows;
    longest = std::max(longest, rows);
    return tap({true, line->second, rows}, pool_[latest].type);
  }

  AgedValue retimed(ExprId id) {
    ExprNode node = pool_[id];
    if (node.is_size_formula()) return {id};
    // What follows the row's number is computed only for the row of the results.
    if (node.prim == Prim::coordinate) {
      return {id, node.immediate == tile_.row_axis ? std::optional<std::int64_t>(0) : std::nullopt};
    }
    std::optional<std::int64_t> age;
    for (const ExprId arg : node.args) {
      if (const std::optional<std::int64_t> own = values_.at(arg).age)
        age = std::min(age.value_or(*own), *own);
    }
    for (ExprId& arg : node.args) arg = seen_at(values_.at(arg), age.value_or(0));
    pool_.set_owner(node.owner);
    return {pool_.add(std::move(node)), age};
  }

  bool add_writes() {
    std::map<Line, std::map<std::int64_t, const Tile::Result*>> lines;
    for (const Tile::Result& result : tile_.results) {
      lines[line_of(result.place, false)][result.place.address.constant] = &result;
    }
    for (const auto& [line, by_column] : lines) {
      std::int64_t next = 0;
      std::int64_t missing = 0;  // from the last run
      for (const auto& [column, result] : by_column) {
        if (missing == 0) {
          const IndexForm& at = result->place.address;
          missing = at.column_factor.sample();
          WindowDraft::Run& run =
              window_.writes.emplace_back(run_at(result->place, at.row_shift, column, missing));
          const auto bytes = static_cast<std::int64_t>(size_of(storage_[run.buffer].type));
          run.is_aligned = is_aligned(problem_, storage_, run, store_unit(missing * bytes));
        } else if (column != next) {
          return false;
        }
        window_.writes.back().results.push_back(seen_at(values_.at(result->value), 0));
        next = column + 1;
        --missing;
      }
      if (missing > 0) return false;
    }
    return true;
  }

  const Problem& problem_;
  ExprPool& pool_;
  const Storage& storage_;
  const Tile& tile_;
  Direction direction_;
  WindowDraft window_;
  std::int64_t margin_before_ = 0;
  std::int64_t margin_after_ = 0;
  std::unordered_map<ExprId, AgedValue> values_;
  std::unordered_map<ExprId, std::int32_t> delays_;  // by the value that each holds
  // Of the delay lines of a first try, by their values.
  std::unordered_map<ExprId, std::int32_t> known_rows_;
  std::unordered_map<ExprId, std::int32_t> known_taps_;
  std::map<std::tuple<bool, std::int32_t, std::int32_t>, Word> taps_;
};

}  // namespace

std::optional<DelayedTile> add_delay_lines(const Problem& problem, const Storage& storage,
                                           const Tile& tile, Direction direction) {
  std::optional<DelayedTile> first = DelayLineMaker(problem, storage, tile, direction).run();
  const auto is_long = [](const WindowDraft::Delay& delay) { return delay.rows > 1; };
  if (!first || std::ranges::none_of(first->window.delays, is_long)) return first;
  return DelayLineMaker(problem, storage, tile, direction, first->window).run();
}

}  // namespace perch::planner
