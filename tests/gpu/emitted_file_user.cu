// A program around the file emitted for examples/ahead_of_time. tests/cli/test_launchers.py builds
// it and checks what it prints.
#include <cstdio>

#include "calibrate.cu"
using namespace calibrate_pipeline;

__managed__ short reading = 600;
__managed__ float results[4];

__global__ void first_reading(const __grid_constant__ k0_Args args, short raw, float* celsius) {
  *celsius = k0_body(args, k0_position(args, 0), {{raw}}).celsius_s1[0];
}

template <class Call>
void print_refusal(Call call) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    std::puts(error.what());
  }
}

void run(Pipeline& pipeline, float* out, cudaStream_t stream) {
  pipeline.run({{"raw", &reading, {1}}}, {{"celsius", out, {1}}, {"average", out + 1}}, stream);
}

int main() {
  Pipeline pipeline;
  pipeline.prepare({{"raw", static_cast<short*>(nullptr), {1}}});
  first_reading<<<1, 1>>>(pipeline.k0_arguments(), 600, results);
  cudaDeviceSynchronize();
  std::printf("own kernel: %g\n", results[0]);

  Pipeline other;
  other.set("offset", 600);
  for (int round = 0; round < 100; ++round) {
    run(pipeline, results, cudaStreamPerThread);
    run(other, results + 2, nullptr);
  }
  cudaDeviceSynchronize();
  std::printf("two objects: %g %g\n", results[1], results[3]);

  pipeline.set("response", std::vector{1, 2, 3, 4, 5});
  run(pipeline, results, nullptr);
  cudaDeviceSynchronize();
  std::printf("new table: %g\n", results[0]);

  const perch_aot::Array raw{"raw", &reading, {1}};
  const perch_aot::Array celsius{"celsius", results, {1}};
  print_refusal([&] { pipeline.set("gain", 2); });
  print_refusal([&] { pipeline.set("response", 2); });
  print_refusal([&] { pipeline.run({{"raw", results, {1}}}, {}); });
  print_refusal([&] {
    pipeline.run({raw}, {{"celsius", results, {2}}, {"average", results + 2}});
  });
  print_refusal([&] { pipeline.run({raw}, {celsius}); });
  print_refusal([&] { pipeline.run({raw}, {celsius, {"average", results}}); });
}
