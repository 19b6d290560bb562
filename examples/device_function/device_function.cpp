// A __device__ function as an op: a film curve, fused between an exposure and a gain. The program
// checks it, and times it beside the same formula in built-in ops.
//
//   example_device_function [nvrtc|thrust]
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <perch/perch.hpp>
#include <stdexcept>

namespace {

constexpr const char* film_source = R"cuda(
__device__ float film(float light, float shoulder, const float* curve, int length) {
  const float position = tanhf(light / shoulder) * float(length - 1);
  const int below = min(max(int(position), 0), length - 2);
  return curve[below] + (curve[below + 1] - curve[below]) * (position - float(below));
}
)cuda";

perch::Ops film_op() {
  perch::OpDefinition op("film", "Rolls the highlights off, and looks the result up in a curve.");
  op.input("light");
  op.uniform("shoulder");
  op.table("curve");
  op.device_function<float(float, float, const float*, int)>(film_source);
  perch::Ops ops;
  ops.add(op);
  return ops;
}

constexpr const char* around = R"toml(
pipeline.outputs = ["y"]
inputs.x = "f32"
uniforms = { stops = 1.0, shoulder = 3.0 }
tables.curve = { expr = "sqrt(i / 255)", size = 256, type = "f32" }

[nodes]
light = "x * 2 ** stops"
y = "print * 100"
)toml";

constexpr const char* own = "print = 'film(light, shoulder, curve)'";
constexpr const char* built_in = R"toml(
position = "tanh(light / shoulder) * 255"
below = "clip(i32(position), 0, 254)"
print = "curve[below] + (curve[below + 1] - curve[below]) * (position - f32(below))"
)toml";

double expected_for(double x) {
  const double position = std::tanh(x * 2 / 3) * 255;
  const double below = std::floor(position);
  return 100 * std::lerp(std::sqrt(below / 255), std::sqrt((below + 1) / 255), position - below);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class Run>
float fastest_milliseconds(const Run& run) {
  constexpr int runs = 10;
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  float fastest = INFINITY;
  for (int round = 0; round < 5; ++round) {
    check(cudaEventRecord(start));
    for (int count = 0; count < runs; ++count) run();
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    float elapsed = 0;
    check(cudaEventElapsedTime(&elapsed, start, end));
    fastest = std::min(fastest, elapsed / runs);
  }
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(end));
  return fastest;
}

}  // namespace

int main(int argc, char** argv) try {
  const auto load = [&](const char* middle) {
    return perch::Pipeline::parse(std::string(around) + middle,
                                  {.launcher = argc > 1 ? argv[1] : "nvrtc", .ops = film_op()});
  };
  if (load(own).device() == "cpu") {
    std::puts("skipped: this example needs a GPU");
    const char* required = std::getenv("PERCH_REQUIRE_GPU");
    return required != nullptr && required == std::string_view("1") ? 1 : 77;
  }

  constexpr std::int64_t count = 1 << 26;
  constexpr std::size_t bytes = count * sizeof(float);
  std::vector<float> x(count);
  std::vector<float> y(count);
  for (std::uint32_t at = 0; at < count; ++at) x[at] = float(at * 2654435761U >> 8U) / (1 << 22);
  float* on_gpu = nullptr;
  check(cudaMalloc(reinterpret_cast<void**>(&on_gpu), 2 * bytes));
  check(cudaMemcpy(on_gpu, x.data(), bytes, cudaMemcpyDefault));

  bool agrees = true;
  for (const char* middle : {own, built_in}) {
    perch::Pipeline pipeline = load(middle);
    if (middle == own) std::puts(pipeline.plan({.shapes = {{"x", {count}}}}).c_str());
    check(cudaMemset(on_gpu + count, 0, bytes));
    const float milliseconds = fastest_milliseconds([&] {
      pipeline.run_into({{"x", perch::device_view(on_gpu, {count})}},
                        {{"y", perch::device_view(on_gpu + count, {count})}});
    });
    check(cudaMemcpy(y.data(), on_gpu + count, bytes, cudaMemcpyDefault));
    std::int64_t wrong = 0;
    for (std::int64_t at = 0; at < count; at += 61) {
      wrong += std::abs(y[at] - expected_for(x[at])) < 1e-3 ? 0 : 1;
    }
    std::printf("%-16s %.4f ms, %s\n",
                middle == own ? "device function:" : "built-in ops:", milliseconds,
                wrong == 0 ? "right" : "WRONG");
    agrees = agrees && wrong == 0;
  }
  check(cudaFree(on_gpu));
  return agrees ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
