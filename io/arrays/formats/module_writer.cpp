#include "io/arrays/formats/module_writer.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/base/system/stop.h"
#include "core/base/text.h"
#include "io/arrays/formats/module_loader.h"
#include "io/arrays/formats/raw.h"
#include "io/file/file_error.h"

namespace perch {
namespace {

modules::Shape module_shape(const View& array) { return {array.shape.begin(), array.shape.end()}; }

FileFormat format_to_write(const FileSpec& spec) { return spec.format.value_or(FileFormat::csv); }

}  // namespace

void check_module_array(const FileSpec& spec, const std::string& name, const View& array) {
  const char* reason = nullptr;
  use_module(format_to_write(spec), spec.path, [&](const modules::Module& codec) {
    reason = codec.unsupported_reason(array.type, module_shape(array));
  });
  if (reason == nullptr) return;
  const bool needs_bytes = spec.format == FileFormat::jpeg && array.type != Type::u8;
  fail_in(spec.path,
          fmt::format("{}, but {} is {} of shape {}", reason, quote(name), array.type, array.shape),
          needs_bytes ? fmt::format("for values from 0 to 1, write u8(rint({} * 255)).", name)
                      : "a .npy file holds any array.");
}

FileSpec with_dataset(FileSpec spec, const std::string& name, bool several) {
  if (spec.format != FileFormat::hdf5) return spec;
  const bool is_group = several || spec.columns.empty() || spec.columns.ends_with('/');
  const std::filesystem::path given = "/" + spec.columns + (is_group ? "/" + name : "");
  spec.columns.clear();
  for (const std::filesystem::path& part : given.relative_path()) {
    if (!part.empty() && part != ".") spec.columns += "/" + part.string();
  }
  if (spec.columns.empty()) fail_in(spec.path, "the dataset to write has no name");
  return spec;
}

LaidOutArray::LaidOutArray(OutputFile& file, FileSpec spec, const View& array, std::int64_t start)
    : file_(file), spec_(std::move(spec)), array_(array), start_(start) {}

LaidOutArray::LaidOutArray(OutputFile& file, const FileSpec& spec, const View& array)
    : LaidOutArray(file, spec, array, 0) {
  modules::File request = module_file(
      spec, file.target().empty() ? surround_.emplace(spec.path).descriptor() : file.descriptor());
  if (spec.format == FileFormat::hdf5) {
    file.start_from_old();
    request.path = file.share();
  }
  use_module(format_to_write(spec), spec.path, [&](const modules::Module& codec) {
    start_ = codec.lay_out(request, array.type, module_shape(array));
  });
  send_surround(0, array.size() == 0 ? INT64_MAX : start_);
}

void LaidOutArray::write(std::int64_t first, std::int64_t count, const void* from) {
  const auto element = static_cast<std::int64_t>(size_of(array_.type));
  in_stoppable_pieces(count, [&](std::int64_t begin, std::int64_t end) {
    const std::int64_t at = start_ + (first + begin) * element;
    encode_elements(spec_, array_.type, static_cast<const char*>(from) + begin * element,
                    end - begin, [&](std::int64_t offset, std::string_view bytes) {
                      surround_ ? file_.write(bytes) : file_.write_at(at + offset, bytes);
                    });
    if (first + end == array_.size()) send_surround(start_ + array_.size() * element, INT64_MAX);
  });
}

void LaidOutArray::send_surround(std::int64_t from, std::int64_t to) {
  char block[4096];
  while (surround_ && from < to) {
    const ssize_t count = ::pread(surround_->descriptor(), block,
                                  std::min<std::int64_t>(to - from, sizeof block), from);
    if (count <= 0) return;
    file_.write({block, static_cast<std::size_t>(count)});
    from += count;
  }
}

void write_with_module(OutputFile& file, const FileSpec& spec, const View& array) {
  if (spec.format != FileFormat::jpeg) {
    return LaidOutArray(file, spec, array).write(0, array.size(), array.data);
  }
  use_module(FileFormat::jpeg, spec.path, [&](const modules::Module& codec) {
    codec.encode(module_file(spec, file.descriptor()), module_shape(array), array.data);
  });
}

}  // namespace perch
