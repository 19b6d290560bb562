// A driver with one GPU of capability 9.0, which finishes all work before a call returns.
#include <cuda.h>
#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>

#include "tests/emulator/threads.h"

namespace {

constexpr std::size_t memory_bytes = std::size_t{8} << 30;
constexpr std::size_t page_bytes = 4096;

std::mutex blocks_mutex;
std::map<CUdeviceptr, std::size_t> blocks;  // the bytes of each, by its address

// Plays a Jetson whose memory is full of the page cache, which its driver does not count as free.
bool is_integrated() { return std::getenv("PERCH_EMULATE_INTEGRATED") != nullptr; }

void* pointer_to(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

std::size_t in_whole(std::size_t unit, std::size_t bytes) {
  return (bytes + unit - 1) / unit * unit;
}

CUresult copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return {};
}

template <class Out, class Value>
CUresult give(Out* out, Value value) {
  *out = value;
  return {};
}

template <class Handle>
CUresult give_handle(Handle* out) {
  return give(out, reinterpret_cast<Handle>(&blocks));
}

// With `run_NAME` for each entry point.
std::string with_runners(const std::string& source) {
  constexpr std::string_view marker = "(const __grid_constant__ ";
  std::string runners;
  for (std::size_t at = source.find(marker); at != std::string::npos;
       at = source.find(marker, at + 1)) {
    const std::size_t name = source.rfind('\n', at) + 1;
    const std::size_t type = at + marker.size();
    runners += fmt::format(
        "extern \"C\" void run_{0}(perch::emulator::Device* device, const {1}* args) {{ emulated = "
        "device; {0}(*args); }}\n",
        source.substr(name, at - name), source.substr(type, source.find(' ', type) - type));
  }
  return source + runners;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's
extern "C" {

CUresult cuInit(unsigned) { return {}; }
CUresult cuDriverGetVersion(int* driverVersion) { return give(driverVersion, CUDA_VERSION); }
CUresult cuGetErrorString(CUresult, const char** pStr) { return give(pStr, "the emulator failed"); }
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int) { return give(device, 0); }
CUresult cuDeviceGetName(char* name, int, CUdevice) {
  return copy(name, "Emulator", sizeof "Emulator");
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return give(bytes, memory_bytes); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice) { return give_handle(pctx); }
CUresult cuCtxGetCurrent(CUcontext* pctx) { return give_handle(pctx); }
CUresult cuCtxGetDevice(CUdevice* device) { return give(device, 0); }
CUresult cuCtxGetId(CUcontext, unsigned long long* ctxId) { return give(ctxId, 1); }
CUresult cuCtxPushCurrent(CUcontext) { return {}; }
CUresult cuCtxPopCurrent(CUcontext*) { return {}; }
CUresult cuStreamCreate(CUstream* phStream, unsigned) { return give_handle(phStream); }
CUresult cuStreamDestroy(CUstream) { return {}; }
CUresult cuStreamGetId(CUstream, unsigned long long* streamId) { return give(streamId, 1); }
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus*) { return {}; }
CUresult cuStreamSynchronize(CUstream) { return {}; }
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) { return {}; }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return {}; }
CUresult cuEventCreate(CUevent* phEvent, unsigned) { return give_handle(phEvent); }
CUresult cuEventDestroy(CUevent) { return {}; }
CUresult cuEventRecord(CUevent, CUstream) { return {}; }
CUresult cuEventQuery(CUevent) { return {}; }
CUresult cuEventSynchronize(CUevent) { return {}; }
CUresult cuEventElapsedTime(float*, CUevent, CUevent) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) { return {}; }
CUresult cuMemHostAlloc(void** pp, size_t bytesize, unsigned) {
  return give(pp, new char[bytesize]);
}

CUresult cuMemFreeHost(void* p) {
  delete[] static_cast<char*>(p);
  return {};
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  const std::lock_guard lock(blocks_mutex);
  *free = *total = memory_bytes;
  for (const auto& [address, bytes] : blocks) *free -= std::min(*free, bytes);
  if (is_integrated()) *free = page_bytes;
  return {};
}

CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute attrib, CUdevice) {
  switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(pi, 9);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(pi, 2);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return give(pi, 227 << 10);
    case CU_DEVICE_ATTRIBUTE_INTEGRATED: return give(pi, is_integrated());
    default: return give(pi, 0);
  }
}

// A block ends where a page that cannot be read starts, and holds no zeros.
CUresult cuMemAlloc(CUdeviceptr* dptr, size_t bytesize) {
  const std::size_t bytes = in_whole(16, bytesize);
  const std::size_t mapped = in_whole(page_bytes, bytes);
  auto* start = static_cast<char*>(
      mmap(nullptr, mapped + page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (start == MAP_FAILED || mprotect(start, mapped, PROT_READ | PROT_WRITE) != 0)
    return CUDA_ERROR_OUT_OF_MEMORY;
  std::memset(start, 0xA5, mapped);
  *dptr = reinterpret_cast<CUdeviceptr>(start + mapped - bytes);
  const std::lock_guard lock(blocks_mutex);
  blocks[*dptr] = bytes;
  return {};
}

CUresult cuMemFree(CUdeviceptr dptr) {
  const std::lock_guard lock(blocks_mutex);
  munmap(pointer_to(dptr - dptr % page_bytes), in_whole(page_bytes, blocks.at(dptr)) + page_bytes);
  blocks.erase(dptr);
  return {};
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute* attributes,
                                void** data, CUdeviceptr ptr) {
  const std::lock_guard lock(blocks_mutex);
  auto block = blocks.upper_bound(ptr);
  if (block == blocks.begin() || ptr >= std::prev(block)->first + std::prev(block)->second)
    return {};
  for (unsigned at = 0; at < numAttributes; ++at) {
    give(static_cast<unsigned*>(data[at]),
         attributes[at] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? CU_MEMORYTYPE_DEVICE : 0);
  }
  return {};
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void* srcHost, size_t ByteCount, CUstream) {
  return copy(pointer_to(dstDevice), srcHost, ByteCount);
}

CUresult cuMemcpyDtoHAsync(void* dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream) {
  return copy(dstHost, pointer_to(srcDevice), ByteCount);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream) {
  return copy(pointer_to(dstDevice), pointer_to(srcDevice), ByteCount);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream) {
  std::memset(pointer_to(dstDevice), uc, N);
  return {};
}

// The image is the kernel's source. A load or store that is not aligned traps, as on a GPU.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  std::string folder = std::filesystem::temp_directory_path() / "perch-emulator-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return CUDA_ERROR_OPERATING_SYSTEM;
  std::ofstream(folder + "/kernel.cpp") << with_runners(static_cast<const char*>(image));
  const std::string command = fmt::format(
      "'{0}' -std=c++17 -w -shared -fPIC -fno-strict-aliasing -ffp-contract=off "
      "-fsanitize=alignment,bounds "
      "-fsanitize-undefined-trap-on-error -Wl,-Bsymbolic -I'{1}' -include "
      "tests/emulator/device.cuh '{2}/kernel.cpp' -o '{2}/kernel.so'",
      PERCH_HOST_COMPILER, PERCH_SOURCE_DIR, folder);
  *module = std::system(command.c_str()) == 0
                ? static_cast<CUmodule>(dlopen((folder + "/kernel.so").c_str(), RTLD_NOW))
                : nullptr;
  std::filesystem::remove_all(folder);
  return *module != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleUnload(CUmodule hmod) {
  dlclose(hmod);
  return {};
}

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule hmod, const char* name) {
  *hfunc = static_cast<CUfunction>(dlsym(hmod, fmt::format("run_{}", name).c_str()));
  return *hfunc != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal(CUdeviceptr* dptr, size_t*, CUmodule hmod, const char* name) {
  return give(dptr, reinterpret_cast<CUdeviceptr>(dlsym(hmod, name)));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction f, void** kernelParams, void**) {
  const bool ended =
      perch::emulator::run_grid(reinterpret_cast<perch::emulator::Entry>(f), kernelParams[0],
                                config->gridDimX, config->blockDimX);
  return ended ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
