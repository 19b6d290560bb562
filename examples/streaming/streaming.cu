// A camera loop as one CUDA graph: the program's own kernel, a pipeline, and another of its own.
// Each frame's brightness steers the next one's exposure, and never leaves the GPU.
#include <thrust/device_vector.h>

#include <cmath>
#include <cstdio>
#include <perch/perch.hpp>
#include <perch/thrust.hpp>
#include <stdexcept>

namespace {

constexpr const char* develop = R"toml(
[pipeline]
outputs = ["image", "brightness"]

[inputs]
raw = "u16"
flat = "f32"

[uniforms]
black = 64.0
exposure = { value = 1.0, type = "f32" }

[nodes]
image = "(raw - black) / 4096 / flat * exposure"
brightness = "mean(image)"
)toml";

constexpr int pixels = 1 << 20;
constexpr float middle_grey = 0.18F;

__global__ void acquire(std::uint16_t* raw) {
  const unsigned pixel = blockIdx.x * blockDim.x + threadIdx.x;
  raw[pixel] = 1000 + pixel % 2 * 176;
}

__global__ void steer(const float* brightness, float* exposure) {
  *exposure *= sqrtf(middle_grey / *brightness);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

}  // namespace

int main() try {
  auto pipeline = perch::Pipeline::parse(develop, {.capturable = true});
  if (pipeline.device() == "cpu") {
    std::puts("skipped: this example needs a GPU");
    return 77;
  }
  thrust::device_vector<std::uint16_t> raw(pixels);
  thrust::device_vector<float> image(pixels);
  thrust::device_vector<float> brightness(1);
  thrust::device_vector<float> exposure(1, 1.0F);
  pipeline.bind("flat", perch::view(std::vector<float>(pixels, 0.5F)));
  pipeline.bind("exposure", perch::view(exposure));

  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream));
  const auto queue_frame = [&] {
    acquire<<<pixels / 256, 256, 0, stream>>>(raw.data().get());
    pipeline.run_into({{"raw", perch::view(raw)}},
                      {{"image", perch::view(image)}, {"brightness", perch::view(brightness)}},
                      stream);
    steer<<<1, 1, 0, stream>>>(brightness.data().get(), exposure.data().get());
  };
  queue_frame();  // the first run compiles and allocates

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t frame = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  queue_frame();
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&frame, graph));

  bool settled = true;
  for (const double black : {64.0, 576.0}) {
    pipeline.set("black", black);
    pipeline.update(stream);
    for (int count = 0; count < 30; ++count) check(cudaGraphLaunch(frame, stream));
    check(cudaStreamSynchronize(stream));

    const float found = exposure[0];
    std::printf("black level %g: exposure %.4f\n", black, found);
    settled = settled && std::abs(found * (1088 - black) / 2048 - middle_grey) < 1e-4;
  }
  check(cudaGraphExecDestroy(frame));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
  return settled ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
