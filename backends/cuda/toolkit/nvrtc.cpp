#include "backends/cuda/compile/nvrtc.h"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include "backends/cuda/compile/toolkit_files.h"
#include "core/base/source.h"
#include "core/base/system/process.h"
#include "core/base/text.h"

namespace perch::embedded {
std::string_view collectives();
}

namespace perch::cuda {
namespace {

constexpr int toolkit_major = CUDA_VERSION / 1000;

// One of the compiler's libraries. They are large, so finding one does not load it if possible.
class CompilerLibrary {
 public:
  explicit CompilerLibrary(std::string_view stem)
      : name_(fmt::format("{}.so.{}", stem, toolkit_major)),
        path_(find_in_toolkit(name_, "lib64:lib", "LD_LIBRARY_PATH")) {
    if (!path_.empty()) return;
    void* handle = dlopen(name_.c_str(), RTLD_LAZY);
    const link_map* loaded = nullptr;
    if (handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, &loaded) == 0) path_ = loaded->l_name;
  }

  [[nodiscard]] bool exists() const { return !path_.empty(); }
  [[nodiscard]] std::string why_missing() const { return exists() ? "" : name_ + " was not found"; }
  [[nodiscard]] const std::string& path() const {
    if (exists()) return path_;
    fail_machine(
        fmt::format("cannot compile kernels: {}", why_missing()),
        fmt::format("install the CUDA Toolkit {}, or point CUDA_HOME at it", toolkit_major));
  }
  [[nodiscard]] void* load() const {
    void* handle = dlopen(path().c_str(), RTLD_LAZY);
    if (handle == nullptr) fail_machine(fmt::format("cannot compile kernels: {}", dlerror()));
    return handle;
  }

 private:
  std::string name_;
  std::string path_;
};

const CompilerLibrary& nvrtc_library() {
  return made_once([] { return CompilerLibrary("libnvrtc"); });
}

const CompilerLibrary& linker_library() {
  return made_once([] { return CompilerLibrary("libnvJitLink"); });
}

void* compiler_symbol(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (symbol == nullptr)
    fail_machine(fmt::format("the CUDA compiler's library has no function {}", name));
  return symbol;
}

#define PERCH_LOADED(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(compiler_symbol(library, #name))

struct Nvrtc {
  void* library = nvrtc_library().load();
  PERCH_LOADED(nvrtcVersion);
  PERCH_LOADED(nvrtcGetErrorString);
  PERCH_LOADED(nvrtcCreateProgram);
  PERCH_LOADED(nvrtcDestroyProgram);
  PERCH_LOADED(nvrtcCompileProgram);
  PERCH_LOADED(nvrtcGetProgramLogSize);
  PERCH_LOADED(nvrtcGetProgramLog);
  PERCH_LOADED(nvrtcGetPTXSize);
  PERCH_LOADED(nvrtcGetPTX);
  PERCH_LOADED(nvrtcGetCUBINSize);
  PERCH_LOADED(nvrtcGetCUBIN);

  // NVRTC opens its built-in functions by name alone, which fails off the loader's path.
  Nvrtc() {
    int major = 0;
    int minor = 0;
    nvrtcVersion(&major, &minor);
    const std::string& path = nvrtc_library().path();
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    dlopen(fmt::format("{}libnvrtc-builtins.so.{}.{}", folder, major, minor).c_str(), RTLD_LAZY);
  }
};

struct Linker {
  void* library = linker_library().load();
  PERCH_LOADED(nvJitLinkCreate);
  PERCH_LOADED(nvJitLinkDestroy);
  PERCH_LOADED(nvJitLinkAddData);
  PERCH_LOADED(nvJitLinkComplete);
  PERCH_LOADED(nvJitLinkGetLinkedCubinSize);
  PERCH_LOADED(nvJitLinkGetLinkedCubin);
  PERCH_LOADED(nvJitLinkGetErrorLogSize);
  PERCH_LOADED(nvJitLinkGetErrorLog);
  PERCH_LOADED(nvJitLinkGetInfoLogSize);
  PERCH_LOADED(nvJitLinkGetInfoLog);
};

#undef PERCH_LOADED

template <class Api>
const Api& loaded() {
  return made_once([] { return Api(); });
}

template <class Handle, class GetSize, class Get>
std::string fetch_bytes(Handle handle, GetSize get_size, Get get) {
  std::size_t size = 0;
  get_size(handle, &size);
  std::string bytes(size, '\0');
  if (size > 0) get(handle, bytes.data());
  return bytes;
}

template <class Handle, class GetSize, class Get>
std::string fetch_text(Handle handle, GetSize get_size, Get get) {
  return fetch_bytes(handle, get_size, get).c_str();  // NOLINT: drops the terminator
}

std::vector<std::string> nvrtc_options(const CompileRequest& request) {
  // NVRTC's own cache would drop the report.
  return {
      fmt::format("--gpu-architecture=sm_{}", request.capability),
      "--std=c++17",
      "--minimal",
      request.fast_math ? "--fmad=true" : "--fmad=false",
      request.collectives ? "--relocatable-device-code=true" : "--relocatable-device-code=false",
      "--ptxas-options=-v",
      "--no-cache"};
}

Binary run_nvrtc(const CompileRequest& request) {
  const Nvrtc& api = loaded<Nvrtc>();
  const std::vector<std::string> options = nvrtc_options(request);
  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) words.push_back(option.c_str());

  nvrtcProgram program = nullptr;
  nvrtcResult status =
      api.nvrtcCreateProgram(&program, request.source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner(
      &program, api.nvrtcDestroyProgram);
  if (status == NVRTC_SUCCESS) {
    status = api.nvrtcCompileProgram(program, static_cast<int>(words.size()), words.data());
  }
  std::string log = fetch_text(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
  if (status != NVRTC_SUCCESS) {
    fail_machine(fmt::format("NVRTC cannot compile a kernel for sm_{} ({})\n{}", request.capability,
                             api.nvrtcGetErrorString(status), log));
  }
  return {.ptx = fetch_text(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX),
          .cubin = fetch_bytes(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN),
          .report = std::move(log)};
}

void link_collectives(Binary& binary, int capability) {
  const Linker& api = loaded<Linker>();
  const std::string architecture = fmt::format("-arch=sm_{}", capability);
  // The limit is for a GPU that takes the collectives as PTX: see their build rule.
  const char* options[] = {architecture.c_str(), "-maxrregcount=64", "-verbose", "-no-cache"};
  const std::string_view collectives = embedded::collectives();

  nvJitLinkHandle link = nullptr;
  const bool created = api.nvJitLinkCreate(&link, std::size(options), options) == NVJITLINK_SUCCESS;
  const std::unique_ptr<nvJitLinkHandle, decltype(api.nvJitLinkDestroy)> owner(
      &link, api.nvJitLinkDestroy);
  const auto add = [&](nvJitLinkInputType type, std::string_view bytes, const char* name) {
    return api.nvJitLinkAddData(link, type, bytes.data(), bytes.size(), name) == NVJITLINK_SUCCESS;
  };
  if (!created || !add(NVJITLINK_INPUT_CUBIN, binary.cubin, "kernel") ||
      !add(NVJITLINK_INPUT_FATBIN, collectives, "collectives") ||
      api.nvJitLinkComplete(link) != NVJITLINK_SUCCESS) {
    fail_machine(
        fmt::format("cannot link a kernel for sm_{}\n{}", capability,
                    fetch_text(link, api.nvJitLinkGetErrorLogSize, api.nvJitLinkGetErrorLog)));
  }
  binary.cubin = fetch_bytes(link, api.nvJitLinkGetLinkedCubinSize, api.nvJitLinkGetLinkedCubin);
  binary.report += fetch_text(link, api.nvJitLinkGetInfoLogSize, api.nvJitLinkGetInfoLog);
}

}  // namespace

bool has_compiler() { return nvrtc_library().exists(); }

std::string why_no_compiler() {
  return (has_compiler() ? linker_library() : nvrtc_library()).why_missing();
}

void load_compiler() {
  loaded<Nvrtc>();
  loaded<Linker>();
}

std::string cache_key(const CompileRequest& request) {
  std::string key =
      fmt::format("{}{}\n{}\n", "perch " PERCH_VERSION "\n", file_identity(nvrtc_library().path()),
                  join(nvrtc_options(request), " "));
  if (request.collectives) {
    const std::size_t collectives =
        made_once([] { return std::hash<std::string_view>()(embedded::collectives()); });
    key += fmt::format("{} {}\n", file_identity(linker_library().path()), collectives);
  }
  return key + request.source;
}

Binary compile_uncached(const CompileRequest& request) {
  Binary binary = run_nvrtc(request);
  if (request.collectives) link_collectives(binary, request.capability);
  return binary;
}

}  // namespace perch::cuda
