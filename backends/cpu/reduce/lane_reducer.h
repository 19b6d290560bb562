#pragma once
#include <span>
#include <vector>

#include "backends/cpu/reduce/terms.h"
#include "backends/cpu/reduce/tuning.h"

namespace perch::cpu {

// Feeds one accumulator, on one thread, from blocks in which neighbours go to different results.
class LaneReducer {
 public:
  LaneReducer(const Accumulator& accumulator, const LoopSet& loops);

  // Starts on `width` results. A block holds up to `depth` rows of one element of each, and each
  // of its elements goes to a lane of its own.
  void start(std::size_t width, std::size_t depth);
  // Adds a block of `n` elements, whose first row is element `index` of each result.
  void add(Interpreter& block, std::size_t n, std::int64_t index);
  // The same for whole blocks of the terms of a plain sum of floats, which is quicker.
  void add_all(std::span<const void* const> blocks);
  // After the last block of a plain sum: that of each result, or none if it takes `merge_lanes`.
  [[nodiscard]] std::span<const double> sums() const;
  // Call once, after the last block. There is a partial for each result.
  [[nodiscard]] std::span<const Partial> merge_lanes();

 private:
  void open_lanes();
  void add_to_batch(const std::byte* values, Lines ahead);
  void close_batch();
  void clear_states();
  void add_to_states(const Terms::Elements& elements, std::size_t n, std::int64_t position);
  void close_states();
  void add_winner(std::size_t lane);
  [[nodiscard]] LaneBatch& batch() const { return *reinterpret_cast<LaneBatch*>(batch_.data()); }
  [[nodiscard]] LaneStates& states() const {
    return *reinterpret_cast<LaneStates*>(states_.data());
  }

  const Accumulator& accumulator_;
  const LoopSet& loops_;
  Tuning tuning_;
  Terms terms_;
  Widener widen_;
  HostCombiner combiner_;  // of widened terms, which have the same partials
  std::size_t width_ = 0;
  std::size_t lane_count_ = 0;
  std::vector<Partial> lanes_;  // empty until something is merged into them

  // Rounds in which every lane counts go to a batch: through `combine_` if one primitive will do,
  // and else to plain sums. A full batch is merged into `lanes_`.
  std::int64_t batch_limit_;
  std::int64_t batch_rounds_ = 0;
  Operation combine_;
  Memory batch_;

  // Other rounds go to a state for each lane where a loop is tuned for that, and else to `lanes_`.
  Memory states_;
  bool has_states_ = false;
};

}  // namespace perch::cpu
