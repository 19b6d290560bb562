#include "backends/cuda/device.h"

#include "backends/cuda/toolkit/context.h"
#include "core/base/source.h"
#include "core/base/system/process.h"
#include "core/base/text.h"

namespace perch::cuda {
namespace {

DeviceInfo query_device(int index) {
  CUdevice device = 0;
  require(driver().cuDeviceGet(&device, index), "find a GPU");
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    driver().cuDeviceGetAttribute(&value, which, device);
    return value;
  };
  char name[256] = {};
  driver().cuDeviceGetName(name, sizeof name - 1, device);
  std::size_t memory = 0;
  driver().cuDeviceTotalMem(&memory, device);
  const double transfers = 2e3 * attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  return {
      .index = index,
      .name = name,
      .capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                    attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
      .multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .memory_bytes = static_cast<std::int64_t>(memory),
      .is_integrated = attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0,
      .l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
      .shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .peak_bytes_per_second =
          transfers * attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8,
      .megahertz = attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1e3,
      .shared_bytes_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
      .threads_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .blocks_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
      .registers_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)};
}

std::vector<DeviceInfo> query_devices() {
  int count = 0;
  if (driver().failure.empty()) driver().cuDeviceGetCount(&count);
  std::vector<DeviceInfo> found(count);
  for (int index = 0; index < count; ++index) found[index] = query_device(index);
  return found;
}

}  // namespace

const std::vector<DeviceInfo>& devices() {
  return made_once([] { return query_devices(); });
}

std::string why_no_device() {
  return driver().failure.empty() ? "the driver lists no GPU" : driver().failure;
}

bool has_faulty_driver() { return driver().is_faulty; }

std::shared_ptr<Context> open_context(int device) {
  if (devices().empty()) fail_machine(fmt::format("cannot use a GPU: {}", why_no_device()));
  const int count = static_cast<int>(devices().size());
  if (device >= count) {
    fail(fmt::format("there is no device cuda:{}", device),
         fmt::format("the last one is cuda:{}", count - 1));
  }
  CUcontext handle = nullptr;
  CUdevice current = -1;
  driver().cuCtxGetCurrent(&handle);
  if (handle != nullptr) driver().cuCtxGetDevice(&current);
  if (device < 0) {
    const bool is_current_fit = current >= 0 && devices()[current].is_supported();
    device = is_current_fit ? current : default_device().index;
  }
  if (!devices()[device].is_supported()) {
    fail_machine(
        fmt::format("cannot run on cuda:{}: {}", device, why_unsupported(devices()[device])));
  }
  if (device != current) {
    // Never released, as with the CUDA runtime: the last release would destroy it, with any memory
    // that the program has there.
    require(driver().cuDevicePrimaryCtxRetain(&handle, device), "create a CUDA context");
  }
  return std::make_shared<Context>(handle, devices()[device]);
}

const DeviceInfo& device_of(const Context& context) { return context.device(); }

bool is_capturing(const Context& context, CUstream_st* stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return false;
  const ContextScope scope(context);
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  require(driver().cuStreamIsCapturing(stream, &status), "use the stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void synchronize(const Context& context, CUstream_st* stream) {
  const HousekeepingScope scope(context);
  require(driver().cuStreamSynchronize(stream), "finish the work on the GPU");
}

double time_on_device(const Context& context, CUstream_st* stream,
                      const std::function<void()>& queue) {
  const ContextScope scope(context);
  Event start(context, CU_EVENT_DEFAULT);
  Event end(context, CU_EVENT_DEFAULT);
  end.create();
  start.record(stream);
  queue();
  end.record(stream);
  return end.milliseconds_since(start);
}

}  // namespace perch::cuda
