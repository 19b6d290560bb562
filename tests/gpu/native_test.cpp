#include "backends/cuda/toolkit/driver.h"
#include "tests/gpu/gpu_support.h"
#include "tests/support/native_cases.h"

namespace perch::test {
namespace {

// Through the driver, which the emulator stands in for.
void copy_on_gpu(void* to, const void* from, std::size_t bytes, Stream stream) {
  cuda::require(
      cuda::driver().cuMemcpyDtoDAsync(cuda::address_of(to), cuda::address_of(from), bytes, stream),
      "copy");
}

INSTANTIATE_TEST_SUITE_P(Gpu, NativeOps,
                         testing::Values(NativeDevice{"cuda", "", copy_on_gpu, skip_without_gpu}));

class NativeOnGpu : public Gpu {};

TEST_F(NativeOnGpu, AGraphReplaysACallbackWithNewValues) {
  Pipeline pipeline =
      Pipeline::parse(native_pipeline("shade(r.rows, 1, gain, curve) + f32(r.marks)",
                                      "nodes.r = 'rotate(x, gain)'"),
                      {.device = "cuda", .capturable = true, .ops = native_ops(copy_on_gpu)});
  DeviceVector<float> x(50);
  const DeviceVector<float> y(50);
  const OwnStream stream;
  const CapturedGraph graph(stream, [&] {
    pipeline.run_into({{"x", x.all()}}, {{"y", y.all()}}, stream);
  });
  for (const float gain : {3.0F, 5.0F}) {
    const auto given = floats_from(50, [&](auto at) { return gain * static_cast<float>(at); });
    x.write(0, given);
    pipeline.set("gain", gain);
    pipeline.update(stream);
    graph.replay();
    EXPECT_EQ(y.read(), floats_from(50, [&](auto at) {
                return shaded(given[(at + 1) % 50], 1, gain) + gain;
              }));
  }
}

TEST_F(NativeOnGpu, TheThrustLauncherRunsAFunction) {
  Pipeline pipeline = Pipeline::parse(native_pipeline("shade(x + 1, 2, gain, curve)"),
                                      {.device = "cuda",
                                       .launcher = "thrust",
                                       .place = {{"curve", "shared"}},
                                       .ops = native_ops(copy_on_gpu)});
  const std::vector<float> x = whole_numbers(1003);
  EXPECT_EQ(run_on<float>(pipeline, x),
            floats_from(x.size(), [&](auto at) { return shaded(x[at] + 1, 2); }));
}

TEST_F(NativeOnGpu, TheThrustLauncherNamesTheLineOfAnError) {
  OpDefinition op("broken");
  op.input("x");
  op.device_function<float(float)>("__device__ float broken(float x) {\n  return y;\n}");
  Ops ops;
  ops.add(op);
  Pipeline pipeline = on_gpu("f32", "broken(x)", "", {.launcher = "thrust", .ops = ops});
  EXPECT_THAT([&] { return run_on<float>(pipeline, whole_numbers(4)); },
              throws_error("op broken:2: error: the device function of op \"broken\""));
}

}  // namespace
}  // namespace perch::test
