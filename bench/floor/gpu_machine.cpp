#include <cuda.h>
#include <cuda_runtime_api.h>

#include "bench/floor/machine.h"
#include "core/base/source.h"
#include "core/base/text.h"

namespace perch::bench {
namespace {

constexpr const char* bare_scale = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry scale(.param .u64 x, .param .u64 y, .param .f32 factor) {
  .reg .b32 %block, %thread, %i;
  .reg .b64 %from, %to;
  .reg .f32 %value, %factor;
  ld.param.u64 %from, [x];
  ld.param.u64 %to, [y];
  ld.param.f32 %factor, [factor];
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %i, %block, 256, %thread;
  mad.wide.u32 %from, %i, 4, %from;
  mad.wide.u32 %to, %i, 4, %to;
  ld.global.f32 %value, [%from];
  mul.f32 %value, %value, %factor;
  st.global.f32 [%to], %value;
  ret;
})";
constexpr int bare_threads = 256;

void check(cudaError_t status) {
  if (status != cudaSuccess) fail_machine(cudaGetErrorString(status));
}

void check(CUresult status) {
  if (status != CUDA_SUCCESS)
    fail_machine(fmt::format("CUDA driver error {}", static_cast<int>(status)));
}

template <class Function>
Function* from_driver(const char* name) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault));
  return reinterpret_cast<Function*>(function);
}

class GpuMachine final : public Machine {
 public:
  GpuMachine() {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    CUmodule module = nullptr;
    check(from_driver<decltype(cuModuleLoadData)>("cuModuleLoadData")(&module, bare_scale));
    check(
        from_driver<decltype(cuModuleGetFunction)>("cuModuleGetFunction")(&bare_, module, "scale"));
    launch_ = from_driver<decltype(cuLaunchKernel)>("cuLaunchKernel");
  }

  [[nodiscard]] std::string name() const override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, 0));
    return properties.name;
  }
  [[nodiscard]] Memory memory() const override { return Memory::device; }
  [[nodiscard]] Stream stream() const override { return stream_; }

  Bytes allocate(std::size_t bytes) override {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes));
    return {static_cast<std::byte*>(data), cudaFree};
  }

  [[nodiscard]] std::int64_t bytes_in_use() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return static_cast<std::int64_t>(total - free);
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_));
  }
  void wait() override { check(cudaStreamSynchronize(stream_)); }

  // The calls are queued back to back, with an event between each two.
  double time(int calls, const std::function<void(int)>& call) override {
    std::vector<cudaEvent_t> events(calls + 1);
    for (cudaEvent_t& event : events) check(cudaEventCreate(&event));
    for (int k = 0; k <= calls; ++k) {
      call(k);
      check(cudaEventRecord(events[k], stream_));
    }
    wait();
    std::vector<double> samples(calls);
    for (int k = 0; k < calls; ++k) {
      float milliseconds = 0;
      check(cudaEventElapsedTime(&milliseconds, events[k], events[k + 1]));
      samples[k] = milliseconds;
    }
    for (cudaEvent_t event : events) check(cudaEventDestroy(event));
    return median(samples);
  }

  bool launch_bare(const void* x, void* y, float factor, int n) override {
    void* arguments[] = {&x, &y, &factor};
    check(
        launch_(bare_, n / bare_threads, 1, 1, bare_threads, 1, 1, 0, stream_, arguments, nullptr));
    return true;
  }

 private:
  cudaStream_t stream_ = nullptr;
  CUfunction bare_ = nullptr;
  decltype(cuLaunchKernel)* launch_ = nullptr;
};

}  // namespace

std::unique_ptr<Machine> make_gpu_machine() { return std::make_unique<GpuMachine>(); }

}  // namespace perch::bench
