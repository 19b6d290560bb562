#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <algorithm>
#include <climits>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_select.cuh>
#if CUB_VERSION >= 200800
#include <thrust/iterator/tabulate_output_iterator.h>
#endif

namespace perch_aot {
namespace v2 {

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

#if CUB_VERSION < 200800
// For want of Thrust's tabulate_output_iterator: a place in the result, which is assigned the
// position to copy from.
struct CopyTarget {
  CopyElement copy;
  std::int64_t to;

  __host__ __device__ CopyTarget operator()(std::int64_t place) const { return {copy, place}; }
  __host__ __device__ void operator=(std::int64_t from) const { copy(to, from); }
};
#endif

// A bitonic network that sorts all rows in a block's tile at once, each padded to a power of two.
// A thread holds neighbouring keys. Every step pairs positions that differ by an exclusive or, and
// leaves the lesser key at the lower one.
template <class Key>
struct TileSort {
  static constexpr int threads = 256;
  static constexpr int held = 16;
  static constexpr int size = threads * held;
  static constexpr int padded_size = size + size / 32;

  Key* tile;  // in shared memory
  Key keys[held];

  // The gaps put the threads of a warp in different banks.
  __device__ Key& slot(unsigned position) const { return tile[position + position / 32]; }

  __device__ void step_in_thread(int mask) {
#pragma unroll
    for (int at = 0; at < held; ++at) {
      if ((at ^ mask) < at) continue;
      const Key low = keys[at];
      const Key high = keys[at ^ mask];
      keys[at] = low < high ? low : high;
      keys[at ^ mask] = low < high ? high : low;
    }
  }

  __device__ void step_between_threads(int thread_mask, int mask) {
    const unsigned own = threadIdx.x;
    const unsigned partner = own ^ thread_mask;
    Key others[held];
    if (thread_mask < 32) {
#pragma unroll
      for (int at = 0; at < held; ++at) {
        others[at] = __shfl_xor_sync(~0U, keys[at ^ mask], thread_mask);
      }
    } else {
      share_keys();
#pragma unroll
      for (int at = 0; at < held; ++at) others[at] = slot(partner * held + (at ^ mask));
    }
#pragma unroll
    for (int at = 0; at < held; ++at) {
      if ((others[at] < keys[at]) == (own < partner)) keys[at] = others[at];
    }
  }

  __device__ void share_keys() {
    __syncthreads();
#pragma unroll
    for (int at = 0; at < held; ++at) slot(threadIdx.x * held + at) = keys[at];
    __syncthreads();
  }

  // Two sorted halves of a run are merged by one mirrored step, and then steps of halving distance.
  __device__ void sort_runs(int longest) {
    __syncthreads();
#pragma unroll
    for (int at = 0; at < held; ++at) keys[at] = slot(threadIdx.x * held + at);
#pragma unroll
    for (int run = 2; run <= held; run *= 2) {
      if (run > longest) continue;
      step_in_thread(run - 1);
      halve_in_thread(run / 4);
    }
    for (int team = 2; team * held <= longest; team *= 2) {
      step_between_threads(team - 1, held - 1);
      for (int apart = team / 4; apart > 0; apart /= 2) step_between_threads(apart, 0);
      halve_in_thread(held / 2);
    }
    share_keys();
  }

  __device__ void halve_in_thread(int farthest) {
#pragma unroll
    for (int apart = held / 2; apart > 0; apart /= 2) {
      if (apart <= farthest) step_in_thread(apart);
    }
  }
};

template <class Key>
__global__ void __launch_bounds__(TileSort<Key>::threads)
    sort_short_rows(KeyOrder<Key> order, const Key* source, Key* result, std::int64_t count,
                    unsigned length, int row_bits) {
  using Sort = TileSort<Key>;
  __shared__ Key tile[Sort::padded_size];
  Sort sort{tile};
  const std::int64_t most = (Sort::size >> row_bits) * length;
  const std::int64_t first = blockIdx.x * most;
  const auto present = static_cast<unsigned>(count - first < most ? count - first : most);
  const Key padding = order.bits_of(order.last);
  const auto for_each_slot = [&](auto visit) {
    // With no padding, the addresses are at fixed distances.
    if (present == Sort::size) {
      Key* const own = &sort.slot(threadIdx.x);
#pragma unroll
      for (int round = 0; round < Sort::held; ++round) {
        visit(own[round * (Sort::padded_size / Sort::held)], true,
              first + threadIdx.x + round * Sort::threads);
      }
      return;
    }
#pragma unroll
    for (int round = 0; round < Sort::held; ++round) {
      const unsigned position = round * Sort::threads + threadIdx.x;
      const unsigned column = position & ((1U << row_bits) - 1);
      const unsigned at = (position >> row_bits) * length + column;
      visit(sort.slot(position), column < length && at < present, first + at);
    }
  };
  for_each_slot([&](Key& key, bool exists, std::int64_t at) {
    key = order.key_of(exists ? source[at] : padding);
  });
  sort.sort_runs(1 << row_bits);
  for_each_slot([&](Key key, bool exists, std::int64_t at) {
    if (exists) result[at] = order.bits_of(key);
  });
}

template <class Key>
__global__ void convert_keys(KeyOrder<Key> order, bool to_keys, const Key* source, Key* result,
                             std::int64_t count) {
  const std::int64_t at = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (at < count) result[at] = to_keys ? order.key_of(source[at]) : order.bits_of(source[at]);
}

// As with CUB's own algorithms, each of these only sets `bytes` when it has no workspace.

template <class Key>
cudaError_t sort_in_tiles(void* workspace, std::size_t& bytes, KeyOrder<Key> order,
                          const Key* source, Key* result, std::int64_t rows, int length,
                          cudaStream_t stream) {
  if (workspace == nullptr) {
    bytes = 1;
    return cudaSuccess;
  }
  int row_bits = 0;
  while ((1 << row_bits) < length) ++row_bits;
  const int rows_in_tile = TileSort<Key>::size >> row_bits;
  cudaLaunchConfig_t launch{};
  launch.gridDim = dim3(static_cast<unsigned>((rows + rows_in_tile - 1) / rows_in_tile));
  launch.blockDim = dim3(TileSort<Key>::threads);
  launch.stream = stream;
  return cudaLaunchKernelEx(&launch, sort_short_rows<Key>, order, source, result, rows * length,
                            static_cast<unsigned>(length), row_bits);
}

template <class Key>
cudaError_t sort_by_digits(void* workspace, std::size_t& bytes, const Key* source, Key* result,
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

template <class Key>
cudaError_t sort(void* workspace, std::size_t& bytes, KeyOrder<Key> order, const void* values,
                 void* sorted, std::int64_t rows, std::int64_t length, cudaStream_t stream) {
  const auto* const source = static_cast<const Key*>(values);
  auto* const result = static_cast<Key*>(sorted);
  if (length <= TileSort<Key>::size) {
    return sort_in_tiles(workspace, bytes, order, source, result, rows, static_cast<int>(length),
                         stream);
  }
  if (order.sign == 0)
    return sort_by_digits(workspace, bytes, source, result, rows, length, stream);

  // A plan that expects long rows makes the keys itself. Here they go at the workspace's start.
  constexpr int threads = 256;
  const std::int64_t count = rows * length;
  const std::int64_t blocks = (count + threads - 1) / threads;
  const std::size_t key_bytes = blocks * threads * sizeof(Key);
  if (workspace == nullptr) {
    const cudaError_t status = sort_by_digits(nullptr, bytes, source, result, rows, length, stream);
    bytes += key_bytes;
    return status;
  }
  const auto convert = [&](bool to_keys, const Key* from, Key* to) {
    cudaLaunchConfig_t launch{};
    launch.gridDim = dim3(static_cast<unsigned>(blocks));
    launch.blockDim = dim3(threads);
    launch.stream = stream;
    return cudaLaunchKernelEx(&launch, convert_keys<Key>, order, to_keys, from, to, count);
  };
  auto* const keys = static_cast<Key*>(workspace);
  std::size_t rest = bytes - key_bytes;
  cudaError_t status = convert(true, source, keys);
  if (status != cudaSuccess) return status;
  status = sort_by_digits(keys + blocks * threads, rest, keys, result, rows, length, stream);
  return status != cudaSuccess ? status : convert(false, result, result);
}

template <class Flag>
cudaError_t compress(void* workspace, std::size_t& bytes, CopyElement copy, const Flag* mask,
                     std::int64_t* kept, std::int64_t count, cudaStream_t stream) {
  const thrust::counting_iterator<std::int64_t> positions(0);
#if CUB_VERSION >= 200800
  const auto targets = thrust::make_tabulate_output_iterator(copy);
#else
  if (count > INT_MAX) return cudaErrorNotSupported;  // this CUB counts in an int
  const auto targets = thrust::make_transform_iterator(positions, CopyTarget{copy, 0});
#endif
  return cub::DeviceSelect::Flagged(workspace, bytes, positions, mask, targets, kept, count,
                                    stream);
}

}  // namespace v2
using namespace v2;
}  // namespace perch_aot
