#include "backends/cuda/compile/nvrtc.h"

#include <cuda.h>
#include <dlfcn.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include <algorithm>
#include <utility>

#include "backends/cuda/compile/compiler_libraries.h"
#include "backends/cuda/compile/toolkit_files.h"
#include "core/base/source.h"
#include "core/base/system/process.h"
#include "core/base/text.h"

namespace perch::embedded {
std::string_view collectives();
}

namespace perch::cuda {
namespace {

using Version = std::pair<int, int>;  // major and minor

std::string version_text(Version version) {
  return fmt::format("{}.{}", version.first, version.second);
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
  void* library = compiler_libraries().nvrtc.load();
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
  Version version;

  // NVRTC opens its built-in functions by name alone, which fails off the loader's path.
  Nvrtc() {
    nvrtcVersion(&version.first, &version.second);
    const std::string& path = compiler_libraries().nvrtc.path();
    const std::string folder = path.substr(0, path.rfind('/') + 1);
    dlopen(fmt::format("{}libnvrtc-builtins.so.{}", folder, version_text(version)).c_str(),
           RTLD_LAZY);
  }
};

struct Linker {
  void* library = compiler_libraries().linker.load();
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
  PERCH_LOADED(nvJitLinkVersion);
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
  return {
      fmt::format("--gpu-architecture=sm_{}", request.capability),
      "--std=c++17",
      "--minimal",
      request.fast_math ? "--fmad=true" : "--fmad=false",
      request.collectives ? "--relocatable-device-code=true" : "--relocatable-device-code=false",
      "--ptxas-options=-v"};
}

Binary run_nvrtc(const CompileRequest& request) {
  const Nvrtc& api = loaded<Nvrtc>();
  const std::vector<std::string> options = nvrtc_options(request);
  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) words.push_back(option.c_str());
  // NVRTC's own cache, which came with 12.9, would drop the report.
  if (api.version >= Version(12, 9)) words.push_back("--no-cache");

  nvrtcProgram program = nullptr;
  nvrtcResult status =
      api.nvrtcCreateProgram(&program, request.source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner(
      &program, api.nvrtcDestroyProgram);
  if (status == NVRTC_SUCCESS) {
    status = api.nvrtcCompileProgram(program, static_cast<int>(words.size()), words.data());
  }
  std::string log = fetch_text(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
  if (status == NVRTC_ERROR_INVALID_OPTION && log.find("--gpu-architecture") != std::string::npos) {
    fail_machine(fmt::format("NVRTC {} ({}) does not know sm_{}", version_text(api.version),
                             compiler_libraries().nvrtc.file, request.capability),
                 "use a later CUDA Toolkit.");
  }
  if (status != NVRTC_SUCCESS) {
    fail_machine(fmt::format("NVRTC cannot compile a kernel for sm_{} ({})\n{}", request.capability,
                             api.nvrtcGetErrorString(status), log));
  }
  return {.ptx = fetch_text(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX),
          .cubin = fetch_bytes(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN),
          .report = std::move(log)};
}

// Of code from a later compiler, the linker itself says only "bad input".
void refuse_old_linker(const Linker& api) {
  unsigned major = 0;
  unsigned minor = 0;
  api.nvJitLinkVersion(&major, &minor);
  const Version linker(major, minor);
  const Version nvrtc = loaded<Nvrtc>().version;
  const Version needed = std::max(nvrtc, Version(CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10));
  if (linker >= needed) return;
  fail_machine(
      fmt::format("nvJitLink {} ({}) is older than {} {}", version_text(linker),
                  compiler_libraries().linker.file,
                  needed == nvrtc ? "NVRTC" : "Perch's own code, from CUDA", version_text(needed)),
      fmt::format("install nvJitLink {} or later there, or point CUDA_HOME at a toolkit "
                  "that has it.",
                  version_text(needed)));
}

void link_collectives(Binary& binary, int capability) {
  const Linker& api = loaded<Linker>();
  const std::string architecture = fmt::format("-arch=sm_{}", capability);
  // The limit is for a GPU that takes the collectives as PTX: see their build rule.
  std::vector<const char*> options{architecture.c_str(), "-maxrregcount=64", "-no-cache"};
  // The linker of CUDA 12 would print its report on standard error.
  if constexpr (CUDA_VERSION >= 13000) options.push_back("-verbose");
  const std::string_view collectives = embedded::collectives();

  nvJitLinkHandle link = nullptr;
  const bool created =
      api.nvJitLinkCreate(&link, options.size(), options.data()) == NVJITLINK_SUCCESS;
  const std::unique_ptr<nvJitLinkHandle, decltype(api.nvJitLinkDestroy)> owner(
      &link, api.nvJitLinkDestroy);
  const auto add = [&](nvJitLinkInputType type, std::string_view bytes, const char* name) {
    return api.nvJitLinkAddData(link, type, bytes.data(), bytes.size(), name) == NVJITLINK_SUCCESS;
  };
  if (!created || !add(NVJITLINK_INPUT_CUBIN, binary.cubin, "kernel") ||
      !add(NVJITLINK_INPUT_FATBIN, collectives, "collectives") ||
      api.nvJitLinkComplete(link) != NVJITLINK_SUCCESS) {
    refuse_old_linker(api);
    fail_machine(
        fmt::format("cannot link a kernel for sm_{}\n{}", capability,
                    fetch_text(link, api.nvJitLinkGetErrorLogSize, api.nvJitLinkGetErrorLog)));
  }
  binary.cubin = fetch_bytes(link, api.nvJitLinkGetLinkedCubinSize, api.nvJitLinkGetLinkedCubin);
  binary.report += fetch_text(link, api.nvJitLinkGetInfoLogSize, api.nvJitLinkGetInfoLog);
}

}  // namespace

void load_compiler() {
  loaded<Nvrtc>();
  loaded<Linker>();
}

std::string cache_key(const CompileRequest& request) {
  std::string key = fmt::format("{}{}\n{}\n", "perch " PERCH_VERSION "\n",
                                file_identity(compiler_libraries().nvrtc.path()),
                                join(nvrtc_options(request), " "));
  if (request.collectives) {
    const std::size_t collectives =
        made_once([] { return std::hash<std::string_view>()(embedded::collectives()); });
    key += fmt::format("{} {}\n", file_identity(compiler_libraries().linker.path()), collectives);
  }
  return key + request.source;
}

Binary compile_uncached(const CompileRequest& request) {
  Binary binary = run_nvrtc(request);
  if (request.collectives) link_collectives(binary, request.capability);
  return binary;
}

}  // namespace perch::cuda
