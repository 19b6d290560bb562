#pragma once
#include <cuda_runtime_api.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <thread>

#include "backends/cuda/device.h"
#include "core/base/text.h"
#include "perch/perch.hpp"

namespace perch::test {

// The tests use the CUDA runtime as any program around Perch would.
inline void ok(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

inline void skip_without_gpu() {
  if (!cuda::devices().empty()) return;
  const char* required = std::getenv("PERCH_REQUIRE_GPU");
  if (required != nullptr && std::string_view(required) == "1") FAIL() << cuda::why_no_device();
  GTEST_SKIP() << "no GPU: " << cuda::why_no_device();
}

// Each test starts with an empty kernel cache.
class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (cuda::devices().empty()) return skip_without_gpu();
    cache_ = testing::TempDir() + "perch-gpu-XXXXXX";
    setenv("PERCH_CACHE_DIR", mkdtemp(cache_.data()), 1);
  }
  void TearDown() override {
    if (cache_.empty()) return;
    std::filesystem::remove_all(cache_);
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  }

 private:
  std::string cache_;
};

// A pipeline of one input `x` and one output `y`. `more` holds further nodes, then other sections.
inline Pipeline on_gpu(std::string_view type, std::string_view formula, std::string_view more = "",
                       Options options = {}) {
  options.device = "cuda";
  return Pipeline::parse(
      fmt::format("[pipeline]\noutputs = ['y']\n[inputs]\nx = '{}'\n[nodes]\ny = '{}'\n{}", type,
                  formula, more),
      std::move(options));
}

template <class Result, class T>
std::vector<Result> run_on(Pipeline& pipeline, const std::vector<T>& x) {
  return pipeline.run({{"x", view(x)}})["y"].template to_vector<Result>();
}

inline std::size_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  ok(cudaMemGetInfo(&free, &total));
  return free;
}

template <class T>
class DeviceVector {
 public:
  explicit DeviceVector(std::int64_t size, int byte = 0) : size_(size) {
    void* data = nullptr;
    ok(cudaMalloc(&data, size * sizeof(T)));
    data_.reset(static_cast<T*>(data));
    if (size > 0) ok(cudaMemset(data, byte, size * sizeof(T)));
    ok(cudaStreamSynchronize(nullptr));
  }
  explicit DeviceVector(const std::vector<T>& values) : DeviceVector(std::ssize(values)) {
    write(0, values);
  }

  [[nodiscard]] T* data() const { return data_.get(); }
  [[nodiscard]] View all() const { return part(0, size_); }
  [[nodiscard]] View part(std::int64_t start, std::int64_t count) const {
    return device_view(data() + start, {count});
  }

  void write(std::int64_t start, const std::vector<T>& values) {
    ok(cudaMemcpy(data() + start, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
    ok(cudaStreamSynchronize(nullptr));
  }
  // Waits for the whole device.
  [[nodiscard]] std::vector<T> read(std::int64_t start = 0) const {
    std::vector<T> values(size_ - start);
    ok(cudaDeviceSynchronize());
    ok(cudaMemcpy(values.data(), data() + start, values.size() * sizeof(T), cudaMemcpyDefault));
    return values;
  }

 private:
  std::unique_ptr<T, cudaError_t (*)(void*)> data_{nullptr, cudaFree};
  std::int64_t size_;
};

class OwnStream {
 public:
  explicit OwnStream(unsigned flags = cudaStreamNonBlocking) {
    ok(cudaStreamCreateWithFlags(&stream_, flags));
  }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() { cudaStreamDestroy(stream_); }
  operator cudaStream_t() const { return stream_; }

 private:
  cudaStream_t stream_ = nullptr;
};

class CapturedGraph {
 public:
  template <class Queue>
  CapturedGraph(cudaStream_t stream, const Queue& queue) : stream_(stream) {
    ok(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EXPECT_NO_THROW(queue());
    cudaGraph_t graph = nullptr;
    ok(cudaStreamEndCapture(stream, &graph));
    ok(cudaGraphInstantiate(&runnable_, graph));
    cudaGraphDestroy(graph);
  }
  CapturedGraph(const CapturedGraph&) = delete;
  CapturedGraph& operator=(const CapturedGraph&) = delete;
  ~CapturedGraph() { cudaGraphExecDestroy(runnable_); }

  void replay() const { ok(cudaGraphLaunch(runnable_, stream_)); }

 private:
  cudaStream_t stream_;
  cudaGraphExec_t runnable_ = nullptr;
};

// Holds a stream still while it lives. It gives up after a while, so that a wait fails a test
// rather than hanging it.
class Blockade {
 public:
  explicit Blockade(cudaStream_t stream) : stream_(stream) {
    ok(cudaLaunchHostFunc(stream, hold, this));
  }
  Blockade(const Blockade&) = delete;
  Blockade& operator=(const Blockade&) = delete;
  ~Blockade() {
    EXPECT_FALSE(lifted_.exchange(true)) << "something waited for the blocked stream";
    cudaStreamSynchronize(stream_);
  }

 private:
  static void hold(void* self) {
    std::atomic<bool>& lifted = static_cast<Blockade*>(self)->lifted_;
    for (int waited = 0; waited < 5000 && !lifted; ++waited) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    lifted = true;
  }

  cudaStream_t stream_;
  std::atomic<bool> lifted_ = false;
};

template <class Make>
auto generate(std::int64_t count, const Make& make) {
  std::vector<decltype(make(count))> values(count);
  for (std::int64_t at = 0; at < count; ++at) values[at] = make(at);
  return values;
}

// Scrambles a position, for data with no pattern that is the same everywhere.
inline std::uint32_t scrambled(std::int64_t at) {
  return static_cast<std::uint32_t>((at + 1) * 0x9E3779B97F4A7C15ULL >> 32U);
}

inline auto throws_error(const std::string& part) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(part));
}

}  // namespace perch::test
