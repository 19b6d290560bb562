// NVRTC and the linker, which here pass the source on as it is. Loading a module compiles it.
#define NVJITLINK_NO_INLINE
#include <nvJitLink.h>
#include <nvrtc.h>

#include <string>

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's
struct _nvrtcProgram : std::string {};  // NOLINT(bugprone-reserved-identifier)
struct nvJitLink : std::string {};

#define PERCH_GIVES_NOTHING(Result, Handle, name) \
  Result name##Size(Handle, size_t* size) {       \
    *size = 0;                                    \
    return {};                                    \
  }                                               \
  Result name(Handle, char*) { return {}; }

extern "C" {

PERCH_GIVES_NOTHING(nvrtcResult, nvrtcProgram, nvrtcGetProgramLog)
PERCH_GIVES_NOTHING(nvrtcResult, nvrtcProgram, nvrtcGetPTX)
PERCH_GIVES_NOTHING(nvJitLinkResult, nvJitLinkHandle, nvJitLinkGetErrorLog)
PERCH_GIVES_NOTHING(nvJitLinkResult, nvJitLinkHandle, nvJitLinkGetInfoLog)

nvrtcResult nvrtcVersion(int*, int*) { return {}; }
const char* nvrtcGetErrorString(nvrtcResult) { return "the emulator's error"; }
nvrtcResult nvrtcCompileProgram(nvrtcProgram, int, const char* const*) { return {}; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* prog, const char* src, const char*, int,
                               const char* const*, const char* const*) {
  *prog = new _nvrtcProgram{src};
  return {};
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* prog) {
  delete *prog;
  return {};
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t* cubinSizeRet) {
  *cubinSizeRet = prog->size();
  return {};
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char* cubin) {
  prog->copy(cubin, prog->size());
  return {};
}

nvJitLinkResult nvJitLinkVersion(unsigned*, unsigned*) { return {}; }
nvJitLinkResult nvJitLinkComplete(nvJitLinkHandle) { return {}; }

nvJitLinkResult nvJitLinkCreate(nvJitLinkHandle* handle, uint32_t, const char**) {
  *handle = new nvJitLink;
  return {};
}

nvJitLinkResult nvJitLinkDestroy(nvJitLinkHandle* handle) {
  delete *handle;
  return {};
}

nvJitLinkResult nvJitLinkAddData(nvJitLinkHandle handle, nvJitLinkInputType inputType,
                                 const void* data, size_t size, const char*) {
  if (inputType == NVJITLINK_INPUT_CUBIN) handle->assign(static_cast<const char*>(data), size);
  return {};
}

nvJitLinkResult nvJitLinkGetLinkedCubinSize(nvJitLinkHandle handle, size_t* size) {
  *size = handle->size();
  return {};
}

nvJitLinkResult nvJitLinkGetLinkedCubin(nvJitLinkHandle handle, void* cubin) {
  handle->copy(static_cast<char*>(cubin), handle->size());
  return {};
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
