#pragma once
#include <cstdint>

// How a GPU runs a kernel. The stages of planner/launch decide all of this, and the CPU reads none.
namespace perch {

// Shared memory is staged, and so laid out, in pieces of this many bytes.
inline constexpr std::int64_t staging_unit = 16;

// Static shared memory that a kernel with accumulators or histograms keeps for its collectives.
inline constexpr std::int64_t collective_bytes = 2048;

// The blocks of a kernel. Under the flat schedule a block works on a tile at a time, of which each
// thread takes `vectors` runs of `vector_width` neighbouring elements.
struct Launch {
  std::int32_t threads = 256;
  std::int32_t vector_width = 1;
  std::int32_t vectors = 1;
  std::int32_t blocks_per_sm = 0;  // the most that are launched; 0 for a block to each tile
  // Whether the compiler must leave registers for `blocks_per_sm` blocks to run side by side.
  bool all_resident = false;

  // Vectors, or elements of a row, whose code is written out side by side. More take a loop,
  // because the time to compile grows with the code.
  std::int32_t unrolled = 1;
  // Whether a vector's elements go through the body's loops together, so that an entry that a loop
  // sweeps is loaded once for all of them.
  bool shares_loops = false;

  // Whether it may start before the setup kernel ahead of it ends. It waits before it stages.
  bool starts_early = false;
  bool lets_next_start = false;

  [[nodiscard]] std::int32_t elements_per_thread() const { return vector_width * vectors; }
  [[nodiscard]] std::int64_t tile_length() const {
    return std::int64_t{threads} * elements_per_thread();
  }
  [[nodiscard]] bool is_persistent() const { return blocks_per_sm > 0; }
  // If not, each thread takes one element, and the body is compiled only once.
  [[nodiscard]] bool is_tiled() const { return elements_per_thread() > 1 || is_persistent(); }
};

// An array that a flat kernel walks in step with its elements, and so moves a vector at a time.
struct WideArray {
  std::int32_t operand = -1;
  std::int32_t access = -1;  // the first of those that it serves, one for each channel in use
};

// Under the rows schedule, a team of threads reduces each row to one result. Where the rows are
// too few to fill the GPU, each is split among several teams, and a second launch merges their
// partials in a fixed order. planner/plan/grid.h applies this to the shapes of a run.
struct RowSplit {
  std::int32_t team_threads = 1;  // a warp, or one
  std::int64_t wanted_teams = 1;
  std::int64_t least_thread_elements = 1;
  std::int64_t most_thread_merges = 1;  // a whole block merges the partials of a row that has more
  std::int64_t most_blocks = 1;
};

}  // namespace perch
