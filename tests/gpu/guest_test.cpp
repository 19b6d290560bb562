#include <cuda.h>

#include <optional>

#include "tests/gpu/gpu_support.h"

namespace perch::test {
namespace {

using testing::ElementsAre;
using Contexts = Gpu;

// The driver is reached through the runtime, so that the tests also start where there is none.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
  ok(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault));
  return reinterpret_cast<Function*>(function);
}
#define DRIVER(name) driver_function<decltype(name)>(#name)

CUcontext current_context() {
  CUcontext context = nullptr;
  DRIVER(cuCtxGetCurrent)(&context);
  return context;
}

Pipeline centred() { return on_gpu("f32", "cumsum(x - mean(x))"); }
const std::vector<float> one_and_three{1, 3};

TEST_F(Contexts, AreNotLeftOnAThreadThatHadNone) {
  const auto get_current = DRIVER(cuCtxGetCurrent);
  std::thread([&] {
    {
      Pipeline pipeline = centred();
      EXPECT_THAT(run_on<float>(pipeline, one_and_three), ElementsAre(-1, 0));
    }
    CUcontext context = nullptr;
    get_current(&context);
    EXPECT_EQ(context, nullptr);
  }).join();
}

TEST_F(Contexts, OfTheProgramAreUsedAndMayBeDestroyedFirst) {
  Pipeline earlier = centred();
  EXPECT_THAT(run_on<float>(earlier, one_and_three), ElementsAre(-1, 0));

  CUcontext own = nullptr;
  ASSERT_EQ(DRIVER(cuCtxCreate)(&own, nullptr, 0, 0), CUDA_SUCCESS);
  std::optional<Pipeline> pipeline = centred();
  {
    const DeviceVector<float> x(one_and_three);
    const OwnStream stream;
    EXPECT_THAT(pipeline->run({{"x", x.all()}}, stream)["y"].to_vector<float>(),
                ElementsAre(-1, 0));
  }
  EXPECT_THAT(run_on<float>(earlier, one_and_three), ElementsAre(-1, 0));
  EXPECT_EQ(current_context(), own);
  ASSERT_EQ(DRIVER(cuCtxDestroy)(own), CUDA_SUCCESS);
  pipeline.reset();
  EXPECT_THAT(run_on<float>(earlier, one_and_three), ElementsAre(-1, 0));
}

// A fault shows in this program's exit status. A death test would hang under compute-sanitizer.
TEST_F(Contexts, MayEndBeforeAPipelineThatIsDestroyedAtExit) {
  static std::optional<Pipeline> pipeline;
  pipeline = centred();
  EXPECT_EQ(run_on<float>(*pipeline, one_and_three)[0], -1);
}

#undef DRIVER

}  // namespace
}  // namespace perch::test
