#include "io/arrays/frame_writer.h"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "io/arrays/array_file.h"
#include "io/file/file_error.h"
#include "io/file/file_pattern.h"

namespace perch {
namespace {

std::string frame_path(std::string pattern, std::int64_t frame) {
  return pattern.replace(pattern.rfind('*'), 1, fmt::format("{:06}", frame));
}

}  // namespace

void FrameWriter::write(const FileSpec& spec, const std::string& name, std::int64_t first,
                        const View& frames) {
  if (frames.shape.empty()) {
    fail_in(spec.path, fmt::format("{} is a single number, so it has no frames", quote(name)));
  }
  if (first + frames.shape[0] > limits::pages) {
    fail_in(spec.path,
            fmt::format("{} is past the limit of {} frames", quote(name), limits::pages));
  }
  std::error_code left_to_the_file;
  std::filesystem::create_directories(std::filesystem::path(spec.path).parent_path(),
                                      left_to_the_file);
  View frame{frames.data, frames.type,
             Dims(std::span(frames.shape.begin() + 1, frames.shape.end()))};
  for (std::int64_t index = 0; index < frames.shape[0]; ++index) {
    FileSpec own = spec;
    own.path = frame_path(spec.path, first + index);
    frame.data = static_cast<std::byte*>(frames.data) + index * frame.size() * size_of(frame.type);
    const std::vector<NamedArray> arrays{{name, Array::copy_of(frame)}};
    check_arrays(own, arrays);
    auto file = std::make_unique<OutputFile>(own.path);
    write_arrays(*file, own, arrays);
    file->close();
    const std::lock_guard lock(mutex_);
    files_.push_back(std::move(file));
  }
}

std::vector<OutputFile*> FrameWriter::files() const {
  std::vector<OutputFile*> files;
  files.reserve(files_.size());
  for (const auto& file : files_) files.push_back(file.get());
  return files;
}

void warn_of_other_frames(const FileSpec& spec, std::int64_t count,
                          const std::function<void(const std::string&)>& warn) {
  const std::vector<std::string> matches = files_matching(spec.path);
  std::int64_t others = std::ssize(matches);
  for (std::int64_t frame = 0; frame < count; ++frame) {
    others -=
        std::binary_search(matches.begin(), matches.end(), frame_path(spec.path, frame)) ? 1 : 0;
  }
  if (others == 0) return;
  warn_about({.warn = warn}, spec.path,
             fmt::format("besides the {} frames that are written, this matches {} older {}", count,
                         others, others == 1 ? "file" : "files"));
}

}  // namespace perch
