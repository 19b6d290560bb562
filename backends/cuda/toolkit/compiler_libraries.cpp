#include "backends/cuda/compile/compiler_libraries.h"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>

#include "backends/cuda/compile/compiler.h"
#include "backends/cuda/compile/toolkit_files.h"
#include "core/base/source.h"
#include "core/base/system/process.h"
#include "core/base/text.h"

namespace perch::cuda {
namespace {

constexpr int toolkit_major = CUDA_VERSION / 1000;

std::string find_by_loading(const std::string& name) {
  void* handle = dlopen(name.c_str(), RTLD_LAZY);
  const link_map* loaded = nullptr;
  return handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, &loaded) == 0 ? loaded->l_name : "";
}

// The first place with both. Failing that the first NVRTC, which serves kernels that need no link.
CompilerLibraries find_libraries() {
  CompilerLibraries found{{.name = fmt::format("libnvrtc.so.{}", toolkit_major)},
                          {.name = fmt::format("libnvJitLink.so.{}", toolkit_major)}};
  const auto has_both = [&](auto find) {
    const std::string nvrtc = find(found.nvrtc.name);
    if (nvrtc.empty()) return false;
    found.linker.file = find(found.linker.name);
    if (found.nvrtc.file.empty() || !found.linker.file.empty()) found.nvrtc.file = nvrtc;
    return !found.linker.file.empty();
  };
  for (const std::string& place : library_places(toolkit_major)) {
    if (has_both([&](const std::string& name) { return find_in_folders(name, place); }))
      return found;
  }
  has_both(find_by_loading);
  return found;
}

}  // namespace

const std::string& CompilerLibrary::path() const {
  if (!file.empty()) return file;
  fail_machine(fmt::format("cannot compile kernels: {}", why_no_compiler()),
               fmt::format("install the CUDA Toolkit {0}, or point CUDA_HOME at it. For Python, "
                           "pip install 'cuda-toolkit[nvrtc,nvjitlink]=={0}.*' is enough.",
                           toolkit_major));
}

void* CompilerLibrary::load() const {
  void* handle = dlopen(path().c_str(), RTLD_LAZY);
  if (handle == nullptr) fail_machine(fmt::format("cannot compile kernels: {}", dlerror()));
  return handle;
}

const CompilerLibraries& compiler_libraries() {
  return made_once([] { return find_libraries(); });
}

bool has_compiler() { return !compiler_libraries().nvrtc.file.empty(); }

std::string why_no_compiler() {
  const auto& [nvrtc, linker] = compiler_libraries();
  if (nvrtc.file.empty()) return nvrtc.name + " was not found";
  if (linker.file.empty()) return fmt::format("{} was not found with {}", linker.name, nvrtc.file);
  return {};
}

}  // namespace perch::cuda
