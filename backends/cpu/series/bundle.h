#pragma once
#include <vector>

#include "backends/cpu/run/binding.h"

namespace perch::cpu {

// The series of a recurrence, or segments of them, that one thread takes side by side in lanes.
// It moves their elements between arrays and tiles, which have a row of lanes for each round.
class Bundle {
 public:
  // Where an array has the element of each lane's first round, and how far it is to the next.
  struct Track {
    // Lanes that are evenly spaced in the array, and have equally many rounds.
    struct Run {
      std::int64_t lane = 0;
      std::int64_t count = 0;
      std::int64_t address = 0;
      std::int64_t spacing = 0;
    };

    std::byte* array = nullptr;  // if null, the addresses themselves are the elements
    std::int64_t bytes = 0;
    std::int64_t stride = 0;
    std::vector<Run> runs;
  };

  Bundle(const Kernel& kernel, const Binding& binding, const LoopSet& loops)
      : kernel_(kernel), binding_(binding), loops_(loops) {}

  // Takes `count` lanes from `first`. They count the series first if `across`, else the segments.
  void take(std::int64_t first, std::int64_t count, bool across);
  // With the spare ones that fill its last group.
  [[nodiscard]] std::int64_t lanes() const { return padded_; }
  [[nodiscard]] std::int64_t most_rounds() const { return most_rounds_; }
  [[nodiscard]] std::int64_t least_rounds() const { return least_rounds_; }

  // For a `read` or a `coordinate`.
  void trace(Track& track, const Instruction& leaf) const;
  // For a store. One `per_row` has the number of the segment as its position.
  void trace(Track& track, const Store& store) const;

  // Lanes past their last round repeat it, and spare lanes repeat the last lane.
  void load(std::byte* tile, const Track& track, std::int64_t done, std::int64_t rounds) const;
  void store(const Track& track, const std::byte* tile, std::int64_t done,
             std::int64_t rounds) const;
  // Stores one row, for the lanes that have just so many rounds.
  void store_ends(const Track& track, const std::byte* row, std::int64_t rounds) const;

 private:
  struct Lane {
    std::int64_t series = 0;
    std::int64_t split = 0;
    std::int64_t rounds = 0;
  };

  void trace_access(Track& track, std::int32_t index, std::int64_t positions_a_segment) const;
  void find_runs(Track& track, std::int64_t offset, const std::vector<std::int64_t>& strides,
                 std::int64_t positions_a_segment) const;
  void load_run(std::byte* tile, const Track& track, const Track::Run& run, std::int64_t done,
                std::int64_t rounds) const;
  void store_run(const Track& track, const Track::Run& run, const std::byte* tile,
                 std::int64_t done, std::int64_t rounds) const;

  const Kernel& kernel_;
  const Binding& binding_;
  const LoopSet& loops_;
  std::vector<Lane> lanes_;
  std::vector<std::int64_t> extents_;
  std::int64_t segment_ = 0;
  std::int64_t padded_ = 0;
  std::int64_t most_rounds_ = 0;
  std::int64_t least_rounds_ = 0;
};

}  // namespace perch::cpu
