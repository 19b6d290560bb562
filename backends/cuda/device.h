#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

struct CUstream_st;

namespace perch::cuda {

// The oldest that CUDA 13 compiles for.
inline constexpr int least_capability = 75;

struct DeviceInfo {
  int index = 0;
  std::string name;    // "NVIDIA H100 80GB HBM3"
  int capability = 0;  // 90 for sm_90
  int multiprocessors = 0;
  std::int64_t memory_bytes = 0;
  bool is_integrated = false;  // its memory is the host's
  std::int64_t l2_bytes = 0;
  std::int64_t shared_bytes = 0;  // the most that one block may ask for
  double peak_bytes_per_second = 0;
  double megahertz = 0;
  std::int64_t shared_bytes_per_sm = 0;
  std::int64_t threads_per_sm = 0;
  std::int64_t blocks_per_sm = 0;
  std::int64_t registers_per_sm = 0;

  [[nodiscard]] bool is_supported() const { return capability >= least_capability; }
};

// Loads the driver on first use, and makes no context. Empty if there is no driver or no GPU.
[[nodiscard]] const std::vector<DeviceInfo>& devices();
// Why `devices` is empty: "no NVIDIA driver was found".
[[nodiscard]] std::string why_no_device();
// The cure, where that is because of the build.
inline constexpr const char* how_to_get_cuda =
    "build Perch again with PERCH_CUDA on. CMake needs the CUDA Toolkit 12.6 or later for that, "
    "and "
    "pip needs none.";
// Whether it is because the driver is too old or does not start.
[[nodiscard]] bool has_faulty_driver();
// The first that is supported, or else the first. There must be one.
[[nodiscard]] const DeviceInfo& default_device();
[[nodiscard]] std::string why_unsupported(const DeviceInfo& gpu);

// One CUDA context. Whatever takes one enters it as needed, and leaves the thread as it found it.
class Context;

// The caller's current context if that is on `device`, or else the device's primary one. With -1,
// the device is that of the current context, or else the default. Throws if there is no such GPU,
// or it is not supported.
[[nodiscard]] std::shared_ptr<Context> open_context(int device = -1);
[[nodiscard]] const DeviceInfo& device_of(const Context& context);

[[nodiscard]] bool is_capturing(const Context& context, CUstream_st* stream);
void synchronize(const Context& context, CUstream_st* stream);

// The milliseconds that the GPU takes over what `queue` puts into `stream`. Waits for it.
[[nodiscard]] double time_on_device(const Context& context, CUstream_st* stream,
                                    const std::function<void()>& queue);

}  // namespace perch::cuda
