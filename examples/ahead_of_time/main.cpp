// A pipeline that was compiled with the program: it runs without Perch and without NVRTC.
#include <cstdio>

#include "calibrate.hpp"

namespace {

template <class T>
std::shared_ptr<T[]> shared_with_gpu(std::int64_t count) {
  void* memory = nullptr;
  perch_aot::require(cudaMallocManaged(&memory, count * sizeof(T)));
  return {static_cast<T*>(memory), cudaFree};
}

void calibrate_readings() {
  constexpr std::int64_t count = 5;
  const auto raw = shared_with_gpu<std::int16_t>(count);
  const auto celsius = shared_with_gpu<float>(count);
  const auto average = shared_with_gpu<float>(1);
  for (int at = 0; at < count; ++at) raw[at] = static_cast<std::int16_t>(100 + 256 * at);

  calibrate_pipeline::Pipeline pipeline;
  pipeline.set("span", 1024);
  pipeline.run({{"raw", raw.get(), {count}}},
               {{"celsius", celsius.get(), {count}}, {"average", average.get()}});
  perch_aot::require(cudaDeviceSynchronize());

  for (int at = 0; at < count; ++at) std::printf("%d counts: %g C\n", raw[at], celsius[at]);
  std::printf("average: %g C\n", average[0]);
}

}  // namespace

int main() {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess) {
    std::puts("this example needs a GPU");
    return 77;
  }
  try {
    calibrate_readings();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
