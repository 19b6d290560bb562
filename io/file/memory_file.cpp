#include "io/file/memory_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include "io/file/file_error.h"

namespace perch {

MemoryFile::MemoryFile(const std::string& path)
    : descriptor_(::memfd_create("perch", MFD_CLOEXEC)) {
  if (descriptor_ < 0) fail_errno(path, "hold the file in memory");
}

MemoryFile::~MemoryFile() { ::close(descriptor_); }

}  // namespace perch
