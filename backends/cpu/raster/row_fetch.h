#pragma once
#include <span>
#include <utility>
#include <vector>

#include "backends/cpu/simd/loop_set.h"

namespace perch::cpu {

// Reads the same places in many rows. Long even runs are copied, and the rest is shuffled.
class RowFetch {
 public:
  static constexpr std::size_t overrun =
      4 * Shuffle::most_lanes;  // what `copy` may write past its end

  // `places` must last as long as this.
  RowFetch(std::span<const std::int64_t> places, std::int64_t bytes, const LoopSet& loops);

  // It reads nothing but the `span_bytes` from the element at `lowest`.
  [[nodiscard]] std::int64_t lowest() const { return lowest_; }
  [[nodiscard]] std::int64_t span_bytes() const { return span_bytes_; }
  // Whether those are just its elements, in order.
  [[nodiscard]] bool is_dense() const { return is_dense_; }
  // The first and the end of its longest run of neighbours, if that is long.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> longest_run() const;
  // `in` is the element at `lowest`.
  void copy(std::byte* out, const std::byte* in) const;

 private:
  // Some shuffles, and then a run.
  struct Piece {
    std::size_t shuffles = 0;
    std::size_t first = 0;
    std::size_t length = 0;
    std::int64_t step = 0;
  };

  [[nodiscard]] std::size_t run_from(std::size_t first) const;
  [[nodiscard]] std::int64_t shuffle_bytes() const {
    return shuffler_.lanes * shuffler_.lane_bytes;
  }
  void cut_into_pieces();
  std::size_t add_shuffle(std::size_t first);

  std::span<const std::int64_t> places_;
  std::int64_t bytes_;
  const LoopSet& loops_;
  ShuffleLoop shuffler_;
  std::int64_t lowest_ = 0;
  std::int64_t span_bytes_ = 0;
  bool is_dense_ = false;
  std::vector<Piece> pieces_;
  std::vector<Shuffle> shuffles_;
};

}  // namespace perch::cpu
