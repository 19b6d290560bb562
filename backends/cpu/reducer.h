#pragma once
#include <span>

#include "backends/cpu/interpreter.h"
#include "backends/cpu/partial.h"

namespace perch::cpu {

// Feeds one accumulator, on one thread, from the block that an interpreter has just computed.
class Reducer {
 public:
  Reducer(const Accumulator& accumulator, const Kit& kit, bool needs_lanes);

  // A minimum and a maximum of the same term search it once. `earlier` takes each block first.
  void share_work_with(const Reducer& earlier);

  // The block holds a run of `length` elements for each of `into`. `start` is how far into its
  // result's elements each run begins.
  void add_runs(const Interpreter& block, std::size_t length, std::int64_t start,
                std::span<Partial> into);

  // Each of the block's first `n` elements goes to a lane of its own, as element `index` of it.
  void clear_lanes(std::size_t n);
  void add_to_lanes(const Interpreter& block, std::size_t n, std::int64_t index);
  // `ahead` is how much further into its result's elements the lane was than `index` said.
  [[nodiscard]] Partial lane(std::size_t at, std::int64_t ahead) const;

 private:
  struct Spares {
    Block values, mask, widened, kept, combined;
  };
  struct Elements {
    const std::byte* values;
    Type type;
    const std::uint8_t* mask;
  };

  [[nodiscard]] Elements fetch(const Interpreter& block, std::size_t term, std::size_t n,
                               bool widen);
  [[nodiscard]] Partial summarise(const void* values, Type type, std::size_t n, bool only_run);
  [[nodiscard]] Partial moments(const void* values, Type type, std::size_t n) const;
  [[nodiscard]] std::int64_t best_rank(const KeyRange& range) const;
  [[nodiscard]] std::size_t find_rank(const Elements& run, std::int64_t rank) const;
  void combine(const Elements& elements);
  [[nodiscard]] Partial combined_lane(std::size_t at) const;
  [[nodiscard]] Spares& spares() const { return *reinterpret_cast<Spares*>(spares_.data()); }
  [[nodiscard]] LaneStates& lanes() const { return *reinterpret_cast<LaneStates*>(lanes_.data()); }

  const Accumulator& accumulator_;
  const Kit& kit_;
  Method method_;
  Operation widen_;  // to the 64-bit type that it accumulates in
  // If one primitive does for the lanes, whole rounds go through it, into `Spares::combined`.
  Operation combine_;
  std::size_t lane_count_ = 0;
  std::int64_t combined_rounds_ = 0;
  const Reducer* searcher_ = nullptr;
  KeyRange range_;  // of the last run
  Memory spares_;
  Memory lanes_;
};

}  // namespace perch::cpu
