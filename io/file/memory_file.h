#pragma once
#include <string>

namespace perch {

// A file in memory, which stands in for the pipe at `path` where a library must seek.
class MemoryFile {
 public:
  explicit MemoryFile(const std::string& path);
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace perch
