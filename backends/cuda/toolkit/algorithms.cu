// Each instantiation costs seconds of nvcc, so types that can share one do.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>

#include <algorithm>
#include <climits>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_select.cuh>

#include "algorithms.h"

namespace perch::cuda {
namespace {

template <class To>
struct Convert {
  template <class From>
  __host__ __device__ To operator()(From value) const {
    return static_cast<To>(value);
  }
};

// Only neighbouring rows are compared, so the low bits tell them apart.
struct RowOf {
  std::int64_t row_length;
  __host__ __device__ unsigned operator()(std::int64_t at) const { return at / row_length; }
};

struct RowStart {
  int row_length;
  __host__ __device__ int operator()(int row) const { return row * row_length; }
};

// Selecting positions rather than values serves elements of every size.
struct CopyElement {
  const void* source;
  void* result;
  std::size_t bytes;

  template <class T>
  __host__ __device__ void copy(std::int64_t to, std::int64_t from) const {
    static_cast<T*>(result)[to] = static_cast<const T*>(source)[from];
  }
  __host__ __device__ void operator()(std::int64_t to, std::int64_t from) const {
    switch (bytes) {
      case 1: return copy<std::uint8_t>(to, from);
      case 2: return copy<std::uint16_t>(to, from);
      case 4: return copy<std::uint32_t>(to, from);
      default: return copy<std::uint64_t>(to, from);
    }
  }
};

template <class Source, class Result>
cudaError_t scan(AlgorithmCall& call, Source source, Result result, cudaStream_t stream) {
  const std::int64_t count = call.rows * call.row_length;
  if (call.rows == 1) {
    return cub::DeviceScan::InclusiveSum(call.workspace, call.workspace_bytes, source, result,
                                         count, stream);
  }
  const auto rows = thrust::make_transform_iterator(thrust::counting_iterator<std::int64_t>(0),
                                                    RowOf{call.row_length});
  return cub::DeviceScan::InclusiveSumByKey(call.workspace, call.workspace_bytes, rows, source,
                                            result, count, ::cuda::std::equal_to<>(), stream);
}

template <class T>
cudaError_t scan_as(AlgorithmCall& call, cudaStream_t stream) {
  return scan(call, static_cast<const T*>(call.source), static_cast<T*>(call.result), stream);
}

cudaError_t scan_f32(AlgorithmCall& call, cudaStream_t stream) {
  return scan(
      call,
      thrust::make_transform_iterator(static_cast<const float*>(call.source), Convert<double>()),
      thrust::make_transform_output_iterator(static_cast<float*>(call.result), Convert<float>()),
      stream);
}

template <class Key>
cudaError_t sort(AlgorithmCall& call, cudaStream_t stream) {
  // The segmented sort gives a row one block and counts in 32 bits, so long rows go one by one.
  const std::int64_t length = call.row_length;
  const bool singly = call.rows == 1 || length > INT_MAX || length / call.rows > 10000;
  const std::int64_t batch = singly ? 1 : INT_MAX / length;
  const auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int>(0),
                                                      RowStart{static_cast<int>(length)});
  constexpr int bits = sizeof(Key) * CHAR_BIT;
  for (std::int64_t row = 0; row < call.rows; row += batch) {
    const Key* source = static_cast<const Key*>(call.source) + row * length;
    Key* result = static_cast<Key*>(call.result) + row * length;
    const int rows = static_cast<int>(std::min(batch, call.rows - row));
    const cudaError_t status =
        singly ? cub::DeviceRadixSort::SortKeys(call.workspace, call.workspace_bytes, source,
                                                result, length, 0, bits, stream)
               : cub::DeviceSegmentedRadixSort::SortKeys(
                     call.workspace, call.workspace_bytes, source, result,
                     static_cast<int>(rows * length), rows, starts, starts + 1, 0, bits, stream);
    if (status != cudaSuccess || call.workspace == nullptr) return status;
  }
  return cudaSuccess;
}

cudaError_t compress(AlgorithmCall& call, cudaStream_t stream) {
  const CopyElement copy{call.source, call.result, call.element_bytes};
  return cub::DeviceSelect::Flagged(
      call.workspace, call.workspace_bytes, thrust::counting_iterator<std::int64_t>(0),
      static_cast<const std::uint8_t*>(call.mask), thrust::make_tabulate_output_iterator(copy),
      call.kept, call.rows * call.row_length, stream);
}

cudaError_t dispatch(AlgorithmCall& call, cudaStream_t stream) {
  const bool wide = call.element_bytes == 8;
  switch (call.kind) {
    case AlgorithmCall::Kind::scan_integers: return scan_as<std::uint64_t>(call, stream);
    case AlgorithmCall::Kind::scan_floats:
      return wide ? scan_as<double>(call, stream) : scan_f32(call, stream);
    case AlgorithmCall::Kind::sort:
      return wide ? sort<std::uint64_t>(call, stream) : sort<std::uint32_t>(call, stream);
    case AlgorithmCall::Kind::compress: break;
  }
  return compress(call, stream);
}

}  // namespace

const char* call_algorithm(AlgorithmCall& call, CUstream_st* stream) {
  const cudaError_t status = dispatch(call, stream);
  if (status == cudaSuccess) return nullptr;
  cudaGetLastError();  // or CUB would report it again in the next call
  return cudaGetErrorString(status);
}

}  // namespace perch::cuda
