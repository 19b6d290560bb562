#pragma once
#include <cuda.h>

#include <string>
#include <string_view>

namespace perch::cuda {

// cuda.h renames some functions to their current version, and these members along with them.
// clang-format off
#define PERCH_DRIVER_FUNCTIONS(X)                                                                \
  X(cuInit) X(cuGetErrorString) X(cuDriverGetVersion)                                            \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute)                  \
  X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain)                                                \
  X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetId) X(cuCtxPushCurrent) X(cuCtxPopCurrent)      \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamGetId) X(cuStreamIsCapturing)                   \
  X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuThreadExchangeStreamCaptureMode)               \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize)      \
  X(cuEventElapsedTime)                                                                          \
  X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemGetInfo)                  \
  X(cuPointerGetAttributes)                                                                      \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemsetD8Async)              \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal)              \
  X(cuFuncSetAttribute) X(cuLaunchKernelEx)
// clang-format on

struct Driver {
#define PERCH_MEMBER(name) decltype(&::name) name = nullptr;
  PERCH_DRIVER_FUNCTIONS(PERCH_MEMBER)
#undef PERCH_MEMBER

  // Why it cannot be used; empty if it can.
  std::string failure;
  bool is_faulty = false;  // the cause is neither that it is missing nor that it has no GPU
};

// Loads and starts the driver on first use.
[[nodiscard]] const Driver& driver();

[[noreturn]] void fail_driver(CUresult status, std::string_view action);

// Throws "cannot <action>: <the driver's words>" on failure.
inline void require(CUresult status, const char* action) {
  if (status != CUDA_SUCCESS) fail_driver(status, action);
}

[[nodiscard]] inline CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

[[nodiscard]] inline void* pointer_to(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace perch::cuda
