#include "io/arrays/formats/module_reader.h"

#include <unistd.h>

#include <mutex>
#include <utility>

#include "core/base/text.h"
#include "io/arrays/formats/image_display.h"
#include "io/arrays/formats/module_loader.h"
#include "io/arrays/formats/npy.h"
#include "io/file/file_error.h"
#include "io/file/memory_file.h"

namespace perch {
namespace {

void check_format_mark(InputFile& file, FileFormat format) {
  if (file.peek(1).empty()) fail_in(file.path(), "the file is empty");
  // That of HDF5 may follow a block of the user's.
  if (format == FileFormat::hdf5 || format_of_mark(file.peek(format_mark_bytes)) == format) return;
  fail_in(file.path(),
          fmt::format("this is not {}: it lacks the signature", info_of(format).phrase),
          "if it is of another format, add a setting such as :format=raw.");
}

class ModuleSource final : public ArraySource {
 public:
  ModuleSource(InputFile& file, FileFormat format, const FileSpec& spec, ReadOptions options)
      : format_(format), path_(spec.path), options_(std::move(options)) {
    check_format_mark(file, format);
    const bool can_seek = path_ != "-" && file.position() == 0;
    if (!can_seek && format == FileFormat::hdf5) {
      fail_in(path_, "an HDF5 file cannot be read from a pipe", "save it to a file first.");
    }
    const modules::File request = module_file(spec, can_seek ? file.descriptor() : hold(file));
    use_module(format_, path_,
               [&](const modules::Module& codec) { reader_ = codec.open(request); });
  }

  ~ModuleSource() override {
    use_module(format_, path_, [&](const modules::Module&) { reader_.reset(); });
  }

  // Apart from the constructor, so that the destructor runs if it throws.
  void describe() {
    if (reader_->shape.size() > max_rank) {
      fail_in(path_, fmt::format("the array has {} axes, and {} is the most", reader_->shape.size(),
                                 max_rank));
    }
    type = reader_->type;
    shape = Dims(reader_->shape);
    granule = reader_->granule;
    sample_rate = reader_->sample_rate;
    check_table_entries(options_, path_, shape);
    for (const std::string& warning : std::exchange(reader_->warnings, {})) {
      warn_about(options_, path_, warning);
    }
    warn_of_losses(
        {.orientation = reader_->exif.empty() ? static_cast<std::uint32_t>(reader_->orientation)
                                              : exif_orientation(reader_->exif),
         .has_colour_profile = reader_->has_colour_profile},
        path_, options_);
  }

  void read(std::int64_t first, std::int64_t count, void* into) override {
    std::unique_lock lock(mutex_);
    use_module(format_, path_, [&](const modules::Module&) { reader_->read(first, count, into); });
    const std::vector<std::string> warnings = std::exchange(reader_->warnings, {});
    lock.unlock();
    decode_npy_elements({.type = type}, {into, type, {count}});
    for (const std::string& warning : warnings) warn_about(options_, path_, warning);
  }

 private:
  int hold(InputFile& pipe) {
    const int held = held_.emplace(path_).descriptor();
    std::string block(1 << 20, '\0');
    while (const std::size_t count = pipe.read(block.data(), block.size())) {
      if (std::cmp_not_equal(::write(held, block.data(), count), count)) {
        fail_errno(path_, "hold the file in memory");
      }
    }
    return held;
  }

  FileFormat format_;
  std::string path_;
  ReadOptions options_;
  std::optional<MemoryFile> held_;
  std::mutex mutex_;
  std::unique_ptr<modules::Reader> reader_;
};

}  // namespace

std::unique_ptr<ArraySource> open_with_module(InputFile& file, FileFormat format,
                                              const FileSpec& spec, const ReadOptions& options) {
  auto source = std::make_unique<ModuleSource>(file, format, spec, options);
  source->describe();
  return source;
}

}  // namespace perch
