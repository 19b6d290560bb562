#pragma once
#include <optional>
#include <string>

#include "io/arrays/file_spec.h"
#include "io/file/memory_file.h"
#include "io/file/output_file.h"

// Writing the formats that have a module. A `View` here may have no data.
namespace perch {

// Fails, naming `name`, unless the module is there and its format can hold such an array.
void check_module_array(const FileSpec& spec, const std::string& name, const View& array);

// Where the array `name` goes in an HDF5 file: to the spec's dataset or, if that is a group, to one
// in it. It is a group if it ends in a slash, or is named for `several` arrays.
[[nodiscard]] FileSpec with_dataset(FileSpec spec, const std::string& name, bool several);

// The room for an array in a TIFF, HDF5 or WAV file, of which all else has been written.
class LaidOutArray {
 public:
  LaidOutArray(OutputFile& file, const FileSpec& spec, const View& array);
  // For a file that another rank has laid out, which gave this `start`.
  LaidOutArray(OutputFile& file, FileSpec spec, const View& array, std::int64_t start);

  [[nodiscard]] std::int64_t start() const { return start_; }
  // Elements, counted in C order. Threads may call it at once, but a pipe takes them in order.
  void write(std::int64_t first, std::int64_t count, const void* from);

 private:
  void send_surround(std::int64_t from, std::int64_t to);

  OutputFile& file_;
  FileSpec spec_;
  View array_;
  std::int64_t start_;                  // of the elements
  std::optional<MemoryFile> surround_;  // for a pipe: the file without its elements
};

void write_with_module(OutputFile& file, const FileSpec& spec, const View& array);

}  // namespace perch
