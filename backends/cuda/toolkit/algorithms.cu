// Each instantiation costs seconds of nvcc, so types that can share one do.
#include "backends/cuda/export/prelude/aot_algorithms.cuh"
#include "backends/cuda/toolkit/algorithms.h"

namespace perch::cuda {
namespace {

template <class T>
cudaError_t by_rows(cudaError_t (*algorithm)(void*, std::size_t&, const T*, T*, std::int64_t,
                                             std::int64_t, cudaStream_t),
                    AlgorithmCall& call, cudaStream_t stream) {
  return algorithm(call.workspace, call.workspace_bytes, static_cast<const T*>(call.source),
                   static_cast<T*>(call.result), call.rows, call.row_length, stream);
}

cudaError_t dispatch(AlgorithmCall& call, cudaStream_t stream) {
  using perch_aot::scan;
  using perch_aot::sort;
  const bool wide = call.element_bytes == 8;
  switch (call.kind) {
    case AlgorithmCall::Kind::scan_integers: return by_rows(scan<std::uint64_t>, call, stream);
    case AlgorithmCall::Kind::scan_floats:
      return wide ? by_rows(scan<double>, call, stream) : by_rows(scan<float>, call, stream);
    case AlgorithmCall::Kind::sort:
      return wide ? by_rows(sort<std::uint64_t>, call, stream)
                  : by_rows(sort<std::uint32_t>, call, stream);
    case AlgorithmCall::Kind::compress: break;
  }
  return perch_aot::compress(
      call.workspace, call.workspace_bytes, {call.source, call.result, call.element_bytes},
      static_cast<const std::uint8_t*>(call.mask), call.kept, call.rows * call.row_length, stream);
}

}  // namespace

const char* call_algorithm(AlgorithmCall& call, CUstream_st* stream) {
  const cudaError_t status = dispatch(call, stream);
  if (status == cudaSuccess) return nullptr;
  cudaGetLastError();  // or CUB would report it again in the next call
  return cudaGetErrorString(status);
}

}  // namespace perch::cuda
