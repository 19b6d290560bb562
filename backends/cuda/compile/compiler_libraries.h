#pragma once
#include <string>

namespace perch::cuda {

struct CompilerLibrary {
  std::string name;  // "libnvrtc.so.13"
  std::string file;  // empty if it was not found

  // These throw if it is missing.
  [[nodiscard]] const std::string& path() const;
  [[nodiscard]] void* load() const;
};

// Both come from one place, as a linker refuses the code of a later NVRTC.
struct CompilerLibraries {
  CompilerLibrary nvrtc;
  CompilerLibrary linker;
};

// They are large, so finding them does not load them if possible.
[[nodiscard]] const CompilerLibraries& compiler_libraries();

}  // namespace perch::cuda
