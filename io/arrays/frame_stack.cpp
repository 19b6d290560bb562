#include "io/arrays/frame_stack.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <mutex>
#include <set>
#include <utility>

#include "core/base/system/stop.h"
#include "core/base/text.h"
#include "io/arrays/array_reader.h"
#include "io/file/file_error.h"
#include "io/file/file_pattern.h"
#include "io/file/output_file.h"

namespace perch {
namespace {

class FrameStack final : public ArraySource {
 public:
  FrameStack(FileSpec spec, ReadOptions options)
      : spec_(std::move(spec)),
        options_(std::move(options)),
        files_(frame_files(spec_.path)),
        was_opened_(files_.size()) {
    if (files_.empty()) fail_in(spec_.path, "no file matches this");
    spec_.is_stack = false;
    const std::shared_ptr<ArrayReader> first = open(0);
    type = first->type();
    stored_type_ = first->stored_type();
    frame_shape_ = first->shape();
    sample_rate = first->sample_rate();
    labels_ = first->held().labels;
    if (frame_shape_.size() == max_rank) {
      fail_in(files_[0], fmt::format("a frame can have at most {} axes", max_rank - 1));
    }
    shape.push_back(std::ssize(files_));
    for (const std::int64_t extent : frame_shape_) shape.push_back(extent);
    granule = View{.shape = frame_shape_}.size();
    check_table_entries(options_, spec_.path, shape);
    recent_.emplace_back(0, first);
    // Frames that tell their shapes only when they are decoded are checked then, if that will be.
    const bool checks_later = first->held().values && granule > 0;
    for (std::size_t index = 1; index < files_.size() && !checks_later; ++index) {
      check_for_stop();
      check(index, *open(index));
    }
  }

  void read(std::int64_t first, std::int64_t count, void* into) override {
    for (auto* to = static_cast<std::byte*>(into); count > 0;) {
      const std::shared_ptr<ArrayReader> reader = frame(first / granule);
      const std::int64_t within = first % granule;
      const std::int64_t length = std::min(count, granule - within);
      if (const Array& held = reader->held().values) {
        std::memcpy(to, static_cast<const std::byte*>(held.view().data) + within * size_of(type),
                    length * size_of(type));
      } else {
        reader->read(within, length, to);
      }
      first += length;
      count -= length;
      to += length * size_of(type);
    }
  }

 private:
  std::shared_ptr<ArrayReader> open(std::size_t index) {
    FileSpec spec = spec_;
    spec.path = files_[index];
    if (is_device_or_pipe(spec.path)) fail_in(spec.path, "a frame of a stack cannot be a pipe");
    if (!spec.format) spec.format = format_of_extension(spec.path);
    auto is_opening = std::make_shared<bool>(true);
    ReadOptions options = options_;
    // What opening a frame has to say is said once, however often it is opened.
    options.warn = [this, is_opening, is_new = note_opening(index)](const std::string& message) {
      if (options_.warn && (is_new || !*is_opening)) options_.warn(message);
    };
    auto reader = std::make_shared<ArrayReader>(std::move(spec), std::move(options));
    *is_opening = false;
    return reader;
  }

  // Whether it is the first.
  bool note_opening(std::size_t index) {
    const std::lock_guard lock(mutex_);
    return std::exchange(was_opened_[index], 1) == 0;
  }

  void check(std::size_t index, const ArrayReader& reader) const {
    if (reader.sample_rate() != sample_rate) {
      fail_in(files_[index],
              fmt::format("this frame has {} samples a second, but the first, {}, has {}",
                          reader.sample_rate(), quote(files_[0]), sample_rate));
    }
    const std::vector<std::string>& labels = reader.held().labels;
    if (labels != labels_ && std::multiset(labels.begin(), labels.end()) ==
                                 std::multiset(labels_.begin(), labels_.end())) {
      fail_in(files_[index],
              fmt::format("this frame has its columns in another order than the first, {}",
                          quote(files_[0])),
              "name the columns after the pattern.");
    }
    if (reader.shape() == frame_shape_ && reader.stored_type() == stored_type_ &&
        reader.type() == type) {
      return;
    }
    fail_in(files_[index],
            fmt::format("this frame is {} of shape {}, but the first, {}, is {} of shape {}",
                        reader.stored_type(), reader.shape(), quote(files_[0]), stored_type_,
                        frame_shape_),
            "narrow the pattern to frames that are alike.");
  }

  std::shared_ptr<ArrayReader> frame(std::size_t index) {
    constexpr std::size_t most_open = 2;
    {
      const std::lock_guard lock(mutex_);
      for (const auto& [number, reader] : recent_) {
        if (number == index) return reader;
      }
    }
    std::shared_ptr<ArrayReader> reader = open(index);
    check(index, *reader);
    const std::lock_guard lock(mutex_);
    if (recent_.size() == most_open) recent_.pop_front();
    recent_.emplace_back(index, reader);
    return reader;
  }

  FileSpec spec_;
  ReadOptions options_;
  std::vector<std::string> files_;
  Type stored_type_ = Type::f32;
  Dims frame_shape_;
  std::vector<std::string> labels_;
  std::mutex mutex_;  // for what follows
  std::vector<char> was_opened_;
  std::deque<std::pair<std::size_t, std::shared_ptr<ArrayReader>>> recent_;
};

}  // namespace

std::unique_ptr<ArraySource> open_frame_stack(const FileSpec& spec, const ReadOptions& options) {
  return std::make_unique<FrameStack>(spec, options);
}

}  // namespace perch
