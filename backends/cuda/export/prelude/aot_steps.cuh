#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

namespace perch_aot {
inline namespace v1 {

using Positions = thrust::counting_iterator<std::int64_t>;

template <class Functor>
void for_each_position(std::int64_t count, const Functor& functor, cudaStream_t stream) {
  thrust::for_each_n(thrust::cuda::par_nosync.on(stream), Positions(0), count, functor);
}

// The threads of a warp that hit one bin add to it once.
__device__ inline void count_in_bin(long long* counts, unsigned bins, unsigned bin) {
  if (bin >= bins) return;
  const auto counter = reinterpret_cast<unsigned long long*>(counts + bin);
  const unsigned peers =
      __match_any_sync(__activemask(), reinterpret_cast<std::uintptr_t>(counter));
  if (threadIdx.x % 32 == __ffs(peers) - 1) atomicAdd(counter, __popc(peers));
}

}  // namespace v1
}  // namespace perch_aot
