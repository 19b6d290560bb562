#include "planner/schedules/window/share_lanes.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace perch::planner {
namespace {

constexpr std::int32_t most_halo_lanes = 8;

// Values of one pattern are the same work, done so many tiles apart.
struct Spot {
  std::int32_t pattern = 0;
  std::optional<std::int32_t> lane{};  // none if it is the same in all lanes
  double centre = 0;  // of what it reads, in tiles from the middle of the thread's own
};

// A value of the new body, and the lanes that it depends on.
struct SharedValue {
  ExprId id = no_expr;
  std::int32_t before = 0;
  std::int32_t after = 0;
};

class LaneSharer {
 public:
  LaneSharer(ExprPool& pool, const Storage& storage, DelayedTile tile, std::size_t column_axis)
      : pool_(pool),
        storage_(storage),
        old_(tile.window),
        tile_(std::move(tile)),
        column_axis_(column_axis) {
    tile_.window.taps.clear();
    tile_.window.delays.clear();
  }

  std::optional<DelayedTile> run() {
    trim_runs();
    for (const WindowDraft::Run& write : old_.writes) {
      for (const ExprId result : write.results) demand(result);
    }
    if (follows_column_) return std::nullopt;
    choose_keepers();

    WindowDraft& window = tile_.window;
    for (WindowDraft::Run& write : window.writes) {
      for (ExprId& result : write.results) {
        const SharedValue value = shared(result);
        result = value.id;
        window.halo_before = std::max(window.halo_before, value.before);
        window.halo_after = std::max(window.halo_after, value.after);
      }
    }
    // A warp's results then start on a whole sector.
    window.halo_after += (window.halo_before + window.halo_after) % 2;
    const std::int32_t halo = window.halo_before + window.halo_after;
    if (halo == 0 || halo > most_halo_lanes) return std::nullopt;
    widen_margins();
    return std::move(tile_);
  }

 private:
  // Each run keeps only the tile in its middle.
  void trim_runs() {
    for (WindowDraft::Run& run : tile_.window.reads) {
      const auto bytes = static_cast<std::int64_t>(size_of(storage_[run.buffer].type));
      const auto unit = static_cast<std::int32_t>(load_unit(run.column_stride * bytes) / bytes);
      const std::int32_t length =
          std::min((run.column_stride + unit - 1) / unit * unit, run.length);
      const std::int32_t skipped = (run.length - length) / unit / 2 * unit;
      skipped_.push_back(skipped);
      run.start = pool_.scalar(Prim::add, Type::i64, {run.start, pool_.integer(skipped)});
      run.length = length;
    }
  }

  // The halo's loads go further than those of the tiles that it serves.
  void widen_margins() {
    std::int64_t before = 0;
    std::int64_t after = 0;
    const WindowDraft& window = tile_.window;
    for (std::size_t index = 0; index < window.reads.size(); ++index) {
      const WindowDraft::Run& run = window.reads[index];
      const std::int32_t left_off = old_.reads[index].length - skipped_[index] - run.length;
      before =
          std::max<std::int64_t>(before, window.halo_before - skipped_[index] / run.column_stride);
      after = std::max<std::int64_t>(after, window.halo_after - left_off / run.column_stride);
    }
    tile_.margin_before += before;
    tile_.margin_after += after;
  }

  [[nodiscard]] const WindowWalk::Tap* tap_of(ExprId id) const {
    return pool_[id].prim == Prim::read ? &old_.taps[pool_[id].immediate] : nullptr;
  }

  // The value of a delay line counts as the operand of its taps.
  [[nodiscard]] std::vector<ExprId> operands_of(ExprId id) const {
    const WindowWalk::Tap* tap = tap_of(id);
    if (tap != nullptr && tap->is_delayed) return {old_.delays[tap->source].value};
    return pool_[id].is_size_formula() ? std::vector<ExprId>() : pool_[id].args;
  }

  std::int32_t pattern_of(std::vector<std::int64_t> key) {
    return patterns_.try_emplace(std::move(key), patterns_.size()).first->second;
  }

  // The recursion, here and below, is no deeper than a tile may have instructions.
  const Spot& spot_of(ExprId id) {
    if (const auto known = spots_.find(id); known != spots_.end()) return known->second;
    const ExprNode& node = pool_[id];
    const WindowWalk::Tap* tap = tap_of(id);
    follows_column_ |= node.prim == Prim::coordinate && node.immediate == column_axis_;
    if (tap != nullptr && !tap->is_delayed) {
      const std::int32_t stride = old_.reads[tap->source].column_stride;
      const double place = (tap->at - skipped_[tap->source] + 0.5) / stride;
      const auto lane = static_cast<std::int32_t>(std::floor(place));
      return spots_[id] = {pattern_of({-1, tap->source, tap->at - lane * stride}), lane,
                           place - 0.5};
    }

    Spot spot;
    std::vector<std::int64_t> key{
        static_cast<std::int64_t>(node.prim), static_cast<std::int64_t>(node.type),
        tap != nullptr ? tap->at : from_word<std::int64_t>(node.immediate)};
    double varying = 0;
    for (const ExprId operand : operands_of(id)) {
      const Spot& from = spot_of(operand);
      if (!spot.lane) spot.lane = from.lane;
      key.insert(key.end(), {from.pattern, from.lane ? *from.lane - spot.lane.value_or(0) : 0});
      spot.centre += from.lane ? from.centre : 0;
      varying += from.lane ? 1 : 0;
    }
    spot.centre /= std::max(varying, 1.0);
    spot.pattern = pattern_of(spot.lane ? std::move(key) : std::vector<std::int64_t>{-2, id});
    return spots_[id] = spot;
  }

  void demand(ExprId id) { demands_[spot_of(id).pattern].push_back(id); }

  // Of the values of one pattern that are needed, the one nearest the middle is computed. A
  // pattern's number is above those of its operands, so all its users have had their say.
  void choose_keepers() {
    for (auto pattern = static_cast<std::int32_t>(patterns_.size()); --pattern >= 0;) {
      const std::vector<ExprId>& needed = demands_[pattern];
      if (needed.empty()) continue;
      const ExprId keeper = keepers_[pattern] =
          std::ranges::min(needed, {}, [&](ExprId id) { return std::abs(spots_.at(id).centre); });
      for (const ExprId operand : operands_of(keeper)) demand(operand);
    }
  }

  ExprId new_tap(const WindowWalk::Tap& tap, Type type) {
    tile_.window.taps.push_back(tap);
    return pool_.add({.prim = Prim::read,
                      .type = type,
                      .immediate = tile_.window.taps.size() - 1,
                      .variation = Variation::element});
  }

  // Gives the value of a pattern that the thread computes, and the lane that this has.
  std::pair<SharedValue, std::int32_t> computed(std::int32_t pattern) {
    const ExprId keeper = keepers_.at(pattern);
    const std::int32_t lane = spots_.at(keeper).lane.value_or(0);
    ExprNode node = pool_[keeper];
    const WindowWalk::Tap* tap = tap_of(keeper);
    if (tap != nullptr && !tap->is_delayed) {
      const std::int32_t stride = old_.reads[tap->source].column_stride;
      const std::int32_t at = tap->at - skipped_[tap->source] - lane * stride;
      return {{new_tap({false, tap->source, at}, node.type)}, 0};
    }
    if (node.is_size_formula()) return {{keeper}, lane};

    SharedValue value;
    node.args = operands_of(keeper);
    for (ExprId& arg : node.args) {
      const SharedValue from = shared(arg);
      value = {no_expr, std::max(value.before, from.before), std::max(value.after, from.after)};
      arg = from.id;
    }
    if (tap == nullptr) {
      pool_.set_owner(node.owner);
      value.id = pool_.add(std::move(node));
      return {value, lane};
    }
    std::vector<WindowDraft::Delay>& delays = tile_.window.delays;
    const auto [line, is_new] = lines_.try_emplace(node.args[0], delays.size());
    if (is_new) delays.push_back({node.args[0]});
    delays[line->second].rows = std::max(delays[line->second].rows, tap->at);
    value.id = new_tap({true, line->second, tap->at}, node.type);
    return {value, lane};
  }

  SharedValue shared(ExprId id) {
    const Spot& spot = spots_.at(id);
    if (!computed_.contains(spot.pattern)) computed_.emplace(spot.pattern, computed(spot.pattern));
    const auto [value, lane] = computed_.at(spot.pattern);
    const std::int32_t distance = spot.lane.value_or(lane) - lane;
    if (distance == 0) return value;
    return {
        pool_.scalar(Prim::shuffle, pool_[id].type, {value.id}, to_word(std::int64_t{distance})),
        value.before - distance, value.after + distance};
  }

  ExprPool& pool_;
  const Storage& storage_;
  const WindowDraft old_;
  DelayedTile tile_;
  std::size_t column_axis_;
  bool follows_column_ = false;
  std::vector<std::int32_t> skipped_;  // the elements that each run has lost at its start
  std::map<std::vector<std::int64_t>, std::int32_t> patterns_;
  std::unordered_map<ExprId, Spot> spots_;
  // By pattern.
  std::map<std::int32_t, std::vector<ExprId>> demands_;
  std::map<std::int32_t, ExprId> keepers_;
  std::map<std::int32_t, std::pair<SharedValue, std::int32_t>> computed_;
  std::unordered_map<ExprId, std::int32_t> lines_;  // by the value that each delays
};

}  // namespace

std::optional<DelayedTile> share_among_lanes(ExprPool& pool, const Storage& storage,
                                             DelayedTile tile, std::size_t column_axis) {
  return LaneSharer(pool, storage, std::move(tile), column_axis).run();
}

}  // namespace perch::planner
