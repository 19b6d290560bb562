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

namespace perch_aot {
namespace v2 {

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

// As with CUB's own algorithms, each of these only sets `bytes` when it has no workspace.

template <class Source, class Result>
cudaError_t scan_rows(void* workspace, std::size_t& bytes, Source source, Result result,
                      std::int64_t rows, std::int64_t length, cudaStream_t stream) {
  if (rows == 1) {
    return cub::DeviceScan::InclusiveSum(workspace, bytes, source, result, length, stream);
  }
  const auto keys =
      thrust::make_transform_iterator(thrust::counting_iterator<std::int64_t>(0), RowOf{length});
  return cub::DeviceScan::InclusiveSumByKey(workspace, bytes, keys, source, result, rows * length,
                                            ::cuda::std::equal_to<>(), stream);
}

template <class T>
cudaError_t scan(void* workspace, std::size_t& bytes, const T* source, T* result, std::int64_t rows,
                 std::int64_t length, cudaStream_t stream) {
  if constexpr (std::is_same_v<T, float>) {
    return scan_rows(workspace, bytes, thrust::make_transform_iterator(source, Convert<double>()),
                     thrust::make_transform_output_iterator(result, Convert<float>()), rows, length,
                     stream);
  } else {
    return scan_rows(workspace, bytes, source, result, rows, length, stream);
  }
}

template <class Key>
cudaError_t sort(void* workspace, std::size_t& bytes, const Key* source, Key* result,
                 std::int64_t rows, std::int64_t length, cudaStream_t stream) {
  // The segmented sort gives a row one block and counts in 32 bits, so long rows go one by one.
  const bool singly = rows == 1 || length > INT_MAX || length / rows > 10000;
  const std::int64_t batch = singly ? 1 : INT_MAX / length;
  const auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int>(0),
                                                      RowStart{static_cast<int>(length)});
  constexpr int bits = sizeof(Key) * CHAR_BIT;
  for (std::int64_t row = 0; row < rows; row += batch) {
    const Key* from = source + row * length;
    Key* to = result + row * length;
    const int taken = static_cast<int>(std::min(batch, rows - row));
    const cudaError_t status =
        singly ? cub::DeviceRadixSort::SortKeys(workspace, bytes, from, to, length, 0, bits, stream)
               : cub::DeviceSegmentedRadixSort::SortKeys(workspace, bytes, from, to,
                                                         static_cast<int>(taken * length), taken,
                                                         starts, starts + 1, 0, bits, stream);
    if (status != cudaSuccess || workspace == nullptr) return status;
  }
  return cudaSuccess;
}

template <class Flag>
cudaError_t compress(void* workspace, std::size_t& bytes, CopyElement copy, const Flag* mask,
                     std::int64_t* kept, std::int64_t count, cudaStream_t stream) {
  return cub::DeviceSelect::Flagged(workspace, bytes, thrust::counting_iterator<std::int64_t>(0),
                                    mask, thrust::make_tabulate_output_iterator(copy), kept, count,
                                    stream);
}

}  // namespace v2
using namespace v2;
}  // namespace perch_aot
