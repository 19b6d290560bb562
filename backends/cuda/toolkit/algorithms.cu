// Each instantiation costs seconds of nvcc, so types that can share one do.
#include "backends/cuda/export/prelude/aot_algorithms.cuh"
#include "backends/cuda/toolkit/algorithms.h"

namespace perch::cuda {
namespace {

template <class Key>
cudaError_t sort_keys(AlgorithmCall& call, cudaStream_t stream) {
  return perch_aot::sort(call.workspace, call.workspace_bytes, static_cast<const Key*>(call.source),
                         static_cast<Key*>(call.result), call.rows, call.row_length, stream);
}

cudaError_t dispatch(AlgorithmCall& call, cudaStream_t stream) {
  if (call.kind == AlgorithmCall::Kind::sort) {
    return call.element_bytes == 8 ? sort_keys<std::uint64_t>(call, stream)
                                   : sort_keys<std::uint32_t>(call, stream);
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
