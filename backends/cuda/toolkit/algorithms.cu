// Each instantiation costs seconds of nvcc, so types that can share one do.
#include "backends/cuda/export/prelude/aot_key_order.cuh"
// These need it first.
#include "backends/cuda/export/prelude/aot_algorithms.cuh"
#include "backends/cuda/export/prelude/aot_selection.cuh"
#include "backends/cuda/export/prelude/aot_top.cuh"
#include "backends/cuda/toolkit/algorithms.h"

namespace perch::cuda {
namespace {

template <class Key>
cudaError_t sort_or_select(AlgorithmCall& call, cudaStream_t stream) {
  const perch_aot::KeyOrder<Key> order(call.has_sign, call.is_float);
  if (call.kind == AlgorithmCall::Kind::select) {
    return perch_aot::select(call.workspace, call.workspace_bytes, order, call.source, call.result,
                             call.picks, call.rows, call.row_length, call.ranks_a_row, stream);
  }
  if (call.kind == AlgorithmCall::Kind::top) {
    return perch_aot::top(call.workspace, call.workspace_bytes, order, call.source, call.result,
                          call.rows, call.row_length, call.ranks_a_row, stream);
  }
  return perch_aot::sort(call.workspace, call.workspace_bytes, order, call.source, call.result,
                         call.rows, call.row_length, stream);
}

cudaError_t dispatch(AlgorithmCall& call, cudaStream_t stream) {
  if (call.kind != AlgorithmCall::Kind::compress) {
    return call.element_bytes == 8 ? sort_or_select<std::uint64_t>(call, stream)
                                   : sort_or_select<std::uint32_t>(call, stream);
  }
  return perch_aot::compress(
      call.workspace, call.workspace_bytes, {call.source, call.result, call.element_bytes},
      static_cast<const std::uint8_t*>(call.picks), call.kept, call.rows * call.row_length, stream);
}

}  // namespace

const char* call_algorithm(AlgorithmCall& call, CUstream_st* stream) {
  const cudaError_t status = dispatch(call, stream);
  if (status == cudaSuccess) return nullptr;
  cudaGetLastError();  // or CUB would report it again in the next call
  if (status == cudaErrorUnsupportedPtxVersion) {
    return "Perch holds no machine code for this GPU, and the driver is too old for its PTX; "
           "update "
           "the driver, or build Perch with this GPU in PERCH_CUDA_ARCHITECTURES";
  }
  if (status == cudaErrorNotSupported && call.kind == AlgorithmCall::Kind::compress) {
    return "2^31 elements or more need Perch to be built with CUDA 12.9 or later";
  }
  return cudaGetErrorString(status);
}

}  // namespace perch::cuda
