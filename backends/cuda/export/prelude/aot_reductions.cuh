#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

namespace perch_aot {
inline namespace v1 {

// A `Step` computes and stores the element at a position, and `finish` stores the statistics of
// one result. Each result reduces `length` neighbouring positions.

template <class Step, bool one_result>
struct PartialOfElement {
  Step step;
  std::int64_t length;
  __device__ typename Step::Partials operator()(std::int64_t at) const {
    typename Step::Running running;
    running.add(step(at), one_result ? at : at % length);
    return running.partials();
  }
};

struct MergePartials {
  template <class Partials>
  __host__ __device__ Partials operator()(Partials a, const Partials& b) const {
    a.merge(b);
    return a;
  }
};

struct StartOfResult {
  std::int64_t length;
  __host__ __device__ std::int64_t operator()(std::int64_t result) const { return result * length; }
};

template <class Step>
struct FinishResult {
  Step step;
  const typename Step::Partials* partials;
  __device__ void operator()(std::int64_t result) const { step.finish(result, partials[result]); }
};

template <class Step>
struct ReduceInOneThread {
  Step step;
  std::int64_t length;
  typename Step::Partials* partials;
  __device__ void operator()(std::int64_t result) const {
    typename Step::Running running;
    for (std::int64_t at = 0; at < length; ++at) running.add(step(result * length + at), at);
    partials[result] = running.partials();
  }
};

template <class Step>
cudaError_t reduce_all(void* workspace, std::size_t& bytes, const Step& step, std::int64_t count,
                       typename Step::Partials* partials, cudaStream_t stream) {
  return cub::DeviceReduce::TransformReduce(
      workspace, bytes, Positions(0), partials, count, MergePartials(),
      PartialOfElement<Step, true>{step, count}, typename Step::Partials(), stream);
}

// CUB gives each result a block, which a short one cannot keep busy.
template <class Step>
cudaError_t reduce_each(void* workspace, std::size_t& bytes, const Step& step, std::int64_t count,
                        std::int64_t results, typename Step::Partials* partials,
                        cudaStream_t stream) {
  const std::int64_t length = results == 0 ? 0 : count / results;
  if (length <= 64) {
    const ReduceInOneThread<Step> reduce{step, length, partials};
    if (workspace != nullptr) for_each_position(results, reduce, stream);
    return cudaSuccess;
  }
  const auto elements =
      thrust::make_transform_iterator(Positions(0), PartialOfElement<Step, false>{step, length});
  const auto starts = thrust::make_transform_iterator(Positions(0), StartOfResult{length});
  return cub::DeviceSegmentedReduce::Reduce(workspace, bytes, elements, partials, results, starts,
                                            starts + 1, MergePartials(), typename Step::Partials(),
                                            stream);
}

}  // namespace v1
}  // namespace perch_aot
