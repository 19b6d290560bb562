#pragma once
#include <vector>

#include "backends/cpu/reduce/partial.h"
#include "backends/cpu/reduce/terms.h"

namespace perch::cpu {

// Feeds one accumulator, on one thread, from blocks in which neighbours go to different results.
class LaneReducer {
 public:
  LaneReducer(const Accumulator& accumulator, const LoopSet& loops);

  // Each of the block's first `n` elements goes to a lane of its own, as element `index` of it.
  void clear(std::size_t n);
  void add(Interpreter& block, std::size_t n, std::int64_t index);
  // `ahead` is how much further into its result's elements the lane was than `index` said.
  [[nodiscard]] Partial lane(std::size_t at, std::int64_t ahead) const;

 private:
  void add_to_batch(const std::byte* values, Lines ahead);
  void close_batch();
  [[nodiscard]] Partial batch_lane(std::size_t at) const;
  void clear_states();
  void add_to_states(const Terms::Elements& elements, std::size_t n, std::int64_t position);
  [[nodiscard]] LaneBatch& batch() const { return *reinterpret_cast<LaneBatch*>(batch_.data()); }
  [[nodiscard]] LaneStates& states() const {
    return *reinterpret_cast<LaneStates*>(states_.data());
  }

  const Accumulator& accumulator_;
  const LoopSet& loops_;
  Method method_;
  Terms terms_;
  Widener widen_;
  std::size_t lane_count_ = 0;

  // Rounds in which every lane counts go to a batch: through `combine_` if one primitive will do,
  // and else to plain sums. A full batch is merged into `closed_`.
  std::int64_t batch_limit_;
  std::int64_t batch_rounds_ = 0;
  Operation combine_;
  Memory batch_;
  std::vector<Partial> closed_;

  // Other rounds go to a state for each lane.
  Memory states_;
  bool has_states_ = false;
};

}  // namespace perch::cpu
