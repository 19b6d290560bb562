#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

namespace perch_aot {
namespace v2 {

// One block finds the keys of a row by their ranks. Each pass over the row counts one more digit of
// the keys that begin as the wanted one does, until they are all equal.
template <class Key>
struct RankSearch {
  static constexpr int threads = 512;
  static constexpr int digit_bits = 11;
  static constexpr int held = (1 << digit_bits) / threads;  // counters a thread
  // A counter cannot overflow within this many keys.
  static constexpr std::int64_t piece = std::int64_t{1} << 30;

  // The keys from `low` to `low + span`, which have `count` ranks from `first`.
  struct Bucket {
    Key low;
    Key span;
    std::int64_t first;
    std::int64_t count;
  };
  struct Least {
    Key within;
    Key beyond;

    __device__ void add(Least other) {
      within = other.within < within ? other.within : within;
      beyond = other.beyond < beyond ? other.beyond : beyond;
    }
  };
  using Scan = cub::BlockScan<std::int64_t, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  using Reduce = cub::BlockReduce<Least, threads>;
  struct Shared {
    unsigned counters[threads * held];
    Bucket chosen;
    typename Scan::TempStorage scan;
    typename Reduce::TempStorage reduce;
  };

  KeyOrder<Key> order;
  const Key* row;
  std::int64_t length;
  Shared& shared;
  Bucket bucket{0, 0, -1, 0};  // of the last search
  Least least{};

  // Only the first thread has the answer. One search also finds the key that follows.
  __device__ Key find(std::int64_t rank) {
    if (rank < bucket.first || rank > bucket.first + bucket.count) {
      bucket = {0, order.last, 0, length};
      for (int shift = 8 * sizeof(Key); shift > 0 && bucket.count > 1;) {
        shift = shift > digit_bits ? shift - digit_bits : 0;
        narrow(rank, shift);
      }
      find_least();
    }
    return rank < bucket.first + bucket.count ? least.within : least.beyond;
  }

  template <class Visit>
  __device__ void for_each_key(std::int64_t start, Visit visit) const {
    const Key* const first = row + start;
    const auto count = static_cast<int>(length - start < piece ? length - start : piece);
#pragma unroll 8
    for (int at = threadIdx.x; at < count; at += threads) visit(order.key_of(__ldg(first + at)));
  }

  __device__ void narrow(std::int64_t rank, int shift) {
    unsigned* const own = shared.counters + threadIdx.x * held;
    std::int64_t counts[held] = {};
    for (std::int64_t start = 0; start < length; start += piece) {
      for (int at = 0; at < held; ++at) own[at] = 0;
      __syncthreads();
      for_each_key(start, [&](Key key) {
        const Key offset = key - bucket.low;
        if (offset <= bucket.span) atomicAdd(&shared.counters[offset >> shift], 1U);
      });
      __syncthreads();
      for (int at = 0; at < held; ++at) counts[at] += own[at];
    }
    std::int64_t total = 0;
    for (const std::int64_t count : counts) total += count;
    std::int64_t first = 0;
    Scan(shared.scan).ExclusiveSum(total, first);
    first += bucket.first;
    for (int at = 0; at < held; first += counts[at++]) {
      if (rank < first || rank >= first + counts[at]) continue;
      const Key digit = threadIdx.x * held + at;
      shared.chosen = {bucket.low + (digit << shift), (Key{1} << shift) - 1, first, counts[at]};
    }
    __syncthreads();
    bucket = shared.chosen;
  }

  __device__ void find_least() {
    const Key none = order.last;
    const Key high = bucket.low + bucket.span;
    Least own{none, none};
    for (std::int64_t start = 0; start < length; start += piece) {
      for_each_key(start, [&](Key key) {
        own.add({key >= bucket.low ? key : none, key > high ? key : none});
      });
    }
    least = Reduce(shared.reduce).Reduce(own, [](Least one, Least other) {
      one.add(other);
      return one;
    });
    __syncthreads();
  }
};

template <class Key>
__global__ void __launch_bounds__(RankSearch<Key>::threads)
    select_in_rows(KeyOrder<Key> order, const Key* source, Key* result, const std::int64_t* ranks,
                   std::int64_t rows, std::int64_t length, std::int64_t wanted) {
  __shared__ typename RankSearch<Key>::Shared shared;
  for (std::int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
    RankSearch<Key> search{order, source + row * length, length, shared};
    for (std::int64_t at = row * wanted; at < (row + 1) * wanted; ++at) {
      const Key key = search.find(ranks[at]);
      if (threadIdx.x == 0) result[at] = order.bits_of(key);
    }
  }
}

// Each row has `wanted` i64 ranks, and as many results.
template <class Key>
cudaError_t select(void* workspace, std::size_t& bytes, KeyOrder<Key> order, const void* source,
                   void* result, const void* ranks, std::int64_t rows, std::int64_t length,
                   std::int64_t wanted, cudaStream_t stream) {
  if (workspace == nullptr) {
    bytes = 1;
    return cudaSuccess;
  }
  cudaLaunchConfig_t launch{};
  launch.gridDim = dim3(static_cast<unsigned>(rows < INT32_MAX ? rows : INT32_MAX));
  launch.blockDim = dim3(RankSearch<Key>::threads);
  launch.stream = stream;
  return cudaLaunchKernelEx(&launch, select_in_rows<Key>, order, static_cast<const Key*>(source),
                            static_cast<Key*>(result), static_cast<const std::int64_t*>(ranks),
                            rows, length, wanted);
}

}  // namespace v2
}  // namespace perch_aot
