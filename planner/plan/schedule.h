#pragma once
#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/ir/scalar/program.h"

// How a kernel's work is laid over the threads of a GPU. planner/schedules decides all of this.
namespace perch {

// Each has a file in planner/schedules and one in backends/cuda/codegen/schedules.
enum class Schedule : std::uint8_t {
  flat,         // elementwise work and whole reductions
  rows,         // a team of threads reduces each row, and may then use it again
  window,       // a thread goes down a strip of an image, and keeps the rows above in registers
  transposing,  // a block turns a tile over in shared memory
  march,        // a team walks along each row with a running total, or a thread with its values
};

inline constexpr std::int32_t warp_threads = 32;
// The most bytes that one instruction moves.
inline constexpr std::int64_t widest_unit = 16;
// Of a block's static shared memory, of which CUDA allows 48 KB.
inline constexpr std::int64_t most_exchange_bytes = 40 << 10;

// The numbers that a schedule takes from the shapes of a run. Generated code has them by name.
enum class GridSize : std::uint8_t {
  tasks,  // a block takes one at a time, or under the window schedule a warp does

  // Rows and march. Where rows are too few to fill the GPU, each is split among several teams.
  length,
  row_blocks,  // the tasks that take one split of every row
  splits,
  segment,  // the length of a split

  // Window. The interior is counted in tiles; the elements around it are the edge.
  first_row,
  end_row,
  first_column,
  end_column,
  strip_rows,
  strips,        // down one plane
  warps_across,  // one plane
  plane_edge,    // the elements in the edge of one plane
  cap_tasks,     // for the whole rows above and below the interior; these come first
  side_tasks,  // for the edge beside one strip; its warps share them, while the cache has its rows

  // Transposing.
  tiles_down,
  tiles_across,
};

// Under the rows and march schedules. Each thread takes `Launch::vectors` vectors at a time.
struct Teams {
  std::int32_t threads = 1;       // of one team
  std::int32_t side_by_side = 1;  // this many teams have their threads in turn
  // Whether neighbours in memory are in neighbouring rows, so that a vector lies across rows.
  bool across = false;
  bool hold_rows = false;  // whether one round of vectors is a whole row
  bool are_full = false;   // whether the row is just as long as that round
  // Whether each thread has a short row, and a warp stores its rows together through shared memory.
  bool exchange_rows = false;
  std::int64_t least_length = 0;  // of the rows that it holds
  std::size_t vector_axis = 0;
  std::int64_t most_thread_merges = 1;  // a whole block merges the splits of a row that has more

  // Teams that span warps have a block to themselves, and merge through shared memory.
  [[nodiscard]] bool span_warps() const { return threads * side_by_side > warp_threads; }
};

// The bytes that a run is stored in: the most that keep all threads of a warp equally aligned.
[[nodiscard]] constexpr std::int64_t store_unit(std::int64_t column_bytes) {
  return std::min(column_bytes & -column_bytes, widest_unit);
}

// It is loaded in whole words.
[[nodiscard]] constexpr std::int64_t load_unit(std::int64_t column_bytes) {
  return std::max<std::int64_t>(store_unit(column_bytes), 4);
}

// The shared memory through which a block's warps store runs of so many bytes for each lane. Each
// has one more unit, which an unaligned store reads past the end.
[[nodiscard]] constexpr std::int64_t exchange_bytes_for(std::int64_t run_bytes,
                                                        std::int64_t threads) {
  return (run_bytes * warp_threads + widest_unit) * (threads / warp_threads);
}

// How a thread goes through a strip of tiles.
struct WindowWalk {
  // What a `read` in the tile's body gives: element `at` of a run, or a delay's value `at` rows
  // ago.
  struct Tap {
    bool is_delayed = false;
    std::int32_t source = 0;
    std::int32_t at = 0;
  };

  std::int32_t rows = 1;
  std::int32_t columns = 1;
  bool upwards = false;
  std::int32_t warm_up = 0;        // rows before a strip's first result
  std::int32_t prefetch_rows = 0;  // how far ahead it has the cache fetch its runs
  bool loads_ahead = false;        // whether the next row's runs wait in registers
  // So many lanes at the start and the end of a warp only serve their neighbours' shuffles.
  std::int32_t halo_before = 0;
  std::int32_t halo_after = 0;
  std::vector<Tap> taps{};

  [[nodiscard]] std::int32_t storing_lanes() const {
    return warp_threads - halo_before - halo_after;
  }
};

// What a thread does for one tile in the interior of an image, where no index needs a border test.
// `Value` and `Length` are expressions in a draft, and registers and sizes in a plan.
template <class Value, class Length>
struct WindowTile : WindowWalk {
  // Neighbouring elements that a thread moves for each tile. For the tile in row r and column c,
  // the first is at `start + r * row_stride + c * column_stride`.
  struct Run {
    BufferId buffer = no_buffer;
    Value start{};  // an i64 that follows only the outer axes
    Length row_stride{};
    std::int32_t column_stride = 0;
    std::int32_t length = 0;
    std::int32_t history = 0;      // if it is read: the earlier rows of it that a tile needs
    bool is_aligned = false;       // whether each row of it is known to start on a whole unit
    std::vector<Value> results{};  // if it is written

    // Whether each lane can store its own part at once, with no exchange.
    [[nodiscard]] bool is_direct(Type type) const {
      const auto bytes = static_cast<std::int64_t>(length * size_of(type));
      return length == 1 || (is_aligned && bytes == store_unit(bytes));
    }
  };

  // A value that stays in registers for so many rows.
  struct Delay {
    Value value{};
    std::int32_t rows = 0;
  };

  std::vector<Run> reads{};
  std::vector<Run> writes{};
  std::vector<Delay> delays{};
};

// In both programs a `coordinate` is an i32, and the last two count tiles.
struct WindowBody : WindowTile<Register, SizeId> {
  Program starts;  // holds the `start` of each run
  Program body;
};

// Under the transposing schedule, a square tile spans the last axis and this one.
struct Transposition {
  std::size_t axis = 0;
  std::int32_t side = 0;
  // Tasks go along the shorter way first, so that the cache still has what neighbours share.
  bool goes_down = false;
};

// A line of that tile in shared memory, in elements. The padding spreads a column over the banks.
[[nodiscard]] constexpr std::int64_t padded_side(std::int64_t side, std::int64_t element_bytes) {
  return side + (element_bytes < 4 ? 4 / element_bytes : 1);
}

}  // namespace perch
