// The workloads on Thrust and CUB. Each queues its work in the default stream and does not wait.
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/transform.h>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>

#include "device_formulas.cuh"

namespace {

const auto queued = thrust::cuda::par_nosync;
constexpr std::size_t scratch_bytes = 16 << 20;

struct Summary {
  double sum, squares;
  float least, greatest;
};

struct Merge {
  __device__ Summary operator()(const Summary& a, const Summary& b) const {
    return {a.sum + b.sum, a.squares + b.squares, fminf(a.least, b.least),
            fmaxf(a.greatest, b.greatest)};
  }
};

struct Summarise {
  float factor;
  __device__ Summary operator()(float x) const {
    const float y = x * factor;
    return {y, static_cast<double>(y) * y, y, y};
  }
};

void* allocate(std::size_t bytes) {
  void* memory = nullptr;
  cudaMalloc(&memory, bytes);
  return memory;
}

void* scratch() {
  static void* const memory = allocate(scratch_bytes);
  return memory;
}

}  // namespace

void statistics(const float* x, float factor, int n, float* mean, float* variance, float* least,
                float* greatest) {
  static auto* const total = static_cast<Summary*>(allocate(sizeof(Summary)));
  std::size_t bytes = scratch_bytes;
  cub::DeviceReduce::TransformReduce(scratch(), bytes, x, total, n, Merge{}, Summarise{factor},
                                     Summary{0, 0, INFINITY, -INFINITY});
  thrust::for_each_n(queued, total, 1, [=] __device__(const Summary& all) {
    *mean = all.sum / n;
    *variance = (all.squares - all.sum * all.sum / n) / n;
    *least = all.least;
    *greatest = all.greatest;
  });
}

// The arguments are the rows, p, the table, the inputs and the outputs.
extern "C" {

void scale(int n, float p, const float*, const float* x, float* y) {
  const float factor = sqrtf(p + 3.14159265f);
  thrust::transform(queued, x, x + n, y, [=] __device__(float v) { return v * factor; });
}

void curve(int n, float p, const float* t, const float* x, float* y) {
  thrust::transform(queued, x, x + n, y, [=] __device__(float v) { return curve_of(v * p, t); });
}

void tone(int n, float, const unsigned char* t, const unsigned char* x, unsigned char* y) {
  thrust::transform(queued, x, x + n, y, [=] __device__(unsigned char v) { return __ldg(t + v); });
}

void calibrate(int n, float p, const float* t, const short* raw, float* y, float* mean,
               float* variance, float* least, float* greatest, int* counts) {
  thrust::transform(queued, raw, raw + n, y,
                    [=] __device__(short v) { return calibrated(v, t, p); });
  statistics(y, 1, n, mean, variance, least, greatest);
  std::size_t bytes = scratch_bytes;
  cub::DeviceHistogram::HistogramEven(scratch(), bytes, y, counts, 257, 0.0f, 1.0f, n);
}

void stats(int n, float p, const float*, const float* x, float* mean, float* variance, float* least,
           float* greatest) {
  statistics(x, p, n, mean, variance, least, greatest);
}

void options(int n, float p, const float*, const float* spot, const float* strike,
             const float* years, float* call, float* put) {
  using Terms = thrust::tuple<float, float, float>;
  const auto terms = thrust::make_zip_iterator(spot, strike, years);
  thrust::transform(
      queued, terms, terms + n, thrust::make_zip_iterator(call, put), [=] __device__(Terms v) {
        const float2 prices = prices_of(thrust::get<0>(v), thrust::get<1>(v), thrust::get<2>(v), p);
        return thrust::make_tuple(prices.x, prices.y);
      });
}

void cube(int n, float p, const float* t, const float3* x, float3* y) {
  thrust::transform(queued, x, x + n, y, [=] __device__(float3 v) { return cube_of(v, t, p); });
}
}
