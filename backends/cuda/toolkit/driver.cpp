#include "backends/cuda/toolkit/driver.h"

#include <dlfcn.h>

#include "core/base/source.h"
#include "core/base/system/descriptors.h"
#include "core/base/system/process.h"
#include "core/base/text.h"

namespace perch::cuda {
namespace {

const char* describe_status(const Driver& api, CUresult status) {
  const char* text = nullptr;
  api.cuGetErrorString(status, &text);
  return text != nullptr ? text : "an unknown error of the driver";
}

Driver load_driver() {
  Driver api;
  reserve_standard_descriptors();  // the driver keeps its devices open
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  if (library == nullptr) return {.failure = "no NVIDIA driver was found"};

  bool complete = true;
#define PERCH_NAME_OF(name) #name
#define PERCH_LOAD(name)                                                                \
  api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, PERCH_NAME_OF(name))); \
  complete = complete && api.name != nullptr;
  PERCH_DRIVER_FUNCTIONS(PERCH_LOAD)
#undef PERCH_LOAD
#undef PERCH_NAME_OF

  int version = 0;
  // The toolkit's stub, which containers without a GPU may have on their path, fails every call.
  if (complete && api.cuDriverGetVersion(&version) == CUDA_ERROR_STUB_LIBRARY) {
    return {.failure = "no NVIDIA driver was found, only the toolkit's stub"};
  }
  if (version / 1000 < CUDA_VERSION / 1000) {
    return {.failure = fmt::format("the NVIDIA driver is older than CUDA {}, which Perch was built "
                                   "with; update it, or build Perch with the driver's own toolkit",
                                   CUDA_VERSION / 1000),
            .is_faulty = true};
  }
  const CUresult status = api.cuInit(0);
  if (status != CUDA_SUCCESS) api.failure = describe_status(api, status);
  api.is_faulty = status != CUDA_SUCCESS && status != CUDA_ERROR_NO_DEVICE;
  return api;
}

}  // namespace

const Driver& driver() {
  return made_once([] { return load_driver(); });
}

void fail_driver(CUresult status, std::string_view action) {
  fail_machine(fmt::format("cannot {}: {}", action, describe_status(driver(), status)));
}

}  // namespace perch::cuda
