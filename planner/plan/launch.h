#pragma once
#include <cstdint>

// How a GPU runs a kernel. planner/schedules and planner/launch decide this; the CPU reads none.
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
  std::int64_t most_blocks = std::int64_t{1} << 30;  // under the other schedules
  // Where a thread loads only once, it has the cache fetch what one this much further on will load.
  std::int64_t prefetch_elements = 0;
  std::int64_t exchange_bytes = 0;  // static shared memory, through which those pass values on

  // Vectors, or rows of a strip, whose code is written out side by side. More take a loop,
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

// An array that the schedule moves, a vector at a time, so that the body sees only its elements.
struct WideArray {
  enum class Route : std::uint8_t {
    ahead,    // all of a thread's vectors are loaded before any is used
    at_use,   // each is loaded as it is used, since every row reads the same
    crossed,  // it is read along the other axis of a tile, and turned in shared memory
  };

  std::int32_t operand = -1;
  std::int32_t access = -1;  // the first of those that it serves, one for each channel in use
  Route route = Route::ahead;
};

}  // namespace perch
