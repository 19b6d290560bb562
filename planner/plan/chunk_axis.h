#pragma once
#include <cstdint>
#include <optional>

// The axis along which a run is cut into chunks. A row is one position along it.
namespace perch {

inline constexpr int uncut = -1;

// The rows of a pipe are planned for as this many. It is prime, so that no reshape divides it.
inline constexpr std::int64_t unknown_rows = 1'000'000'007;

[[nodiscard]] constexpr std::int64_t whole_multiple(std::int64_t count, std::int64_t unit) {
  return (count + unit - 1) / unit * unit;
}

// An axis has `positions` for each so many `rows`, in lowest terms. A reshape or a slice with a
// step changes that.
struct Rate {
  std::int64_t positions = 1;
  std::int64_t rows = 1;

  // Missing unless it is positive, and fits.
  [[nodiscard]] std::optional<Rate> times(std::int64_t factor, std::int64_t divisor = 1) const;
  // Those of `count` rows, which is a multiple of `rows`.
  [[nodiscard]] std::int64_t positions_in(std::int64_t count) const {
    return count / rows * positions;
  }
  // The fewest that cover `count` positions.
  [[nodiscard]] std::int64_t rows_for(std::int64_t count) const {
    return whole_multiple(count, positions) / positions * rows;
  }
  bool operator==(const Rate&) const = default;
};

// The axis of one array that follows the rows.
struct CutAxis {
  int axis = uncut;
  std::int64_t extent = 0;  // in the whole array
  Rate rate;

  // Whether each chunk holds the same positions of both.
  [[nodiscard]] bool is_cut_as(const CutAxis& other) const {
    return extent == other.extent && rate == other.rate;
  }
};

// The rows [begin, end).
struct RowRange {
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

// All the rows of a run.
struct Rows {
  int axis = uncut;          // of the inputs that were asked to be cut
  std::int64_t count = 0;    // more than the inputs have, if a node pads them
  bool open_ended = false;   // they come from a pipe, and `count` is `unknown_rows`
  std::int64_t granule = 1;  // chunks start at multiples of this
  bool sliced = false;       // a node reads ahead, or an axis ends before its last row does
  bool wraps = false;        // the rows form a ring: those before the first are the last ones

  // The last chunk is filled up to this row.
  [[nodiscard]] std::int64_t padded() const { return whole_multiple(count, granule); }
  // Where `row` starts along the whole of `cut`. It is a multiple of `granule`, or the end.
  [[nodiscard]] std::int64_t position(std::int64_t row, const CutAxis& cut) const;
  // An even share for one of several ranks.
  [[nodiscard]] RowRange share_of(int rank, int ranks) const;
};

}  // namespace perch
