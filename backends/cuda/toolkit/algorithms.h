#pragma once
#include <cstddef>
#include <cstdint>

struct CUstream_st;

namespace perch::cuda {

// One device-wide step, on dense arrays.
struct AlgorithmCall {
  enum class Kind : std::uint8_t { sort, select, compress, top };

  Kind kind = Kind::sort;
  std::size_t element_bytes = 0;
  bool has_sign = false;
  bool is_float = false;
  std::int64_t rows = 0;
  std::int64_t row_length = 0;
  std::int64_t ranks_a_row = 0;  // for select and top
  const void* source = nullptr;
  void* result = nullptr;
  const void* picks = nullptr;   // for select and compress
  std::int64_t* kept = nullptr;  // for compress; on the device
  void* workspace = nullptr;
  std::size_t workspace_bytes = 0;
};

// Queues the step in the current context or, with no workspace, only sets `workspace_bytes`.
// Returns null, or what went wrong.
const char* call_algorithm(AlgorithmCall& call, CUstream_st* stream);

}  // namespace perch::cuda
