#pragma once
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "io/arrays/file_spec.h"
#include "io/file/output_file.h"

namespace perch {

// Writes each position on an array's first axis to a file, whose name has its number in place of
// the `*` in the spec's path. A missing folder is made. The caller commits the files.
class FrameWriter {
 public:
  // `frames` is dense, and begins with frame `first`. Threads may call it at once.
  void write(const FileSpec& spec, const std::string& name, std::int64_t first, const View& frames);

  [[nodiscard]] std::vector<OutputFile*> files() const;

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<OutputFile>> files_;
};

// Warns if the pattern matches other files than the `count` frames, as reading would take those
// too.
void warn_of_other_frames(const FileSpec& spec, std::int64_t count,
                          const std::function<void(const std::string&)>& warn);

}  // namespace perch
