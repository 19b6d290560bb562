#pragma once
#include <string>
#include <vector>

#include "runtime/streaming/pass/pass_run.h"

namespace perch::streaming {

// An input or output of a pass, and its place in each chunk's buffer.
struct Slot {
  std::size_t port = 0;  // of the pass's plan
  View layout;           // with the cut axis at its longest
  CutAxis cut;
  std::size_t offset = 0;
  const ElementReader* reader = nullptr;
  const ElementWriter* writer = nullptr;
  std::byte* pinned = nullptr;  // the caller's whole array, where the GPU can copy it directly
  std::int64_t outer = 1;       // elements before the cut axis
  std::int64_t inner = 1;       // and after it
  std::string history{};        // the last rows that a pipe gave

  [[nodiscard]] std::int64_t bytes(std::int64_t positions) const {
    return positions * inner * static_cast<std::int64_t>(size_of(layout.type));
  }
};

// Where the arrays of one pass are.
struct BufferLayout {
  // By the input ports of the plan. Those that are cut are at their longest, and have no data.
  std::vector<View> ports;
  std::vector<Array> resident;  // a GPU's copies of the inputs that are the same for every chunk
  std::vector<Slot> inputs;     // those that are cut
  std::vector<Slot> outputs;    // all: those that are cut, the partials, then the gains
  std::vector<std::size_t> collected;  // among `outputs`
  std::size_t bytes = 0;               // of one buffer
};

[[nodiscard]] BufferLayout lay_out_buffers(const PassContext& context);

}  // namespace perch::streaming
