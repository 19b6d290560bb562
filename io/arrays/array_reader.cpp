#include "io/arrays/array_reader.h"

#include <algorithm>
#include <cstring>

#include "core/base/text.h"
#include "io/arrays/conversion.h"
#include "io/arrays/formats/module_reader.h"
#include "io/arrays/formats/npy.h"
#include "io/arrays/formats/raw.h"
#include "io/arrays/frame_stack.h"
#include "io/arrays/setting_checks.h"
#include "io/file/file_error.h"
#include "io/file/text_file.h"

namespace perch {

ArrayReader::ArrayReader(FileSpec spec, ReadOptions options, std::int64_t most_text)
    : spec_(std::move(spec)),
      options_(std::move(options)),
      file_(spec_.is_stack ? InputFile(spec_.path, "") : InputFile(spec_.path)) {
  if (spec_.is_stack) {
    take(open_frame_stack(spec_, options_));
    return;
  }
  const FileFormat format = format_to_read(file_, spec_);
  if (format == FileFormat::csv && file_.remaining() > most_text &&
      TextParts::can_read(file_, spec_.encoding)) {
    check_settings_to_read(spec_, format, options_);
    const csv::NumberStream& text = text_.emplace(file_, spec_, options_);
    type_ = to_declared_type(Array(options_.type.value_or(Type::f32), {0}), options_, spec_.path)
                .type();
    header_.shape = text.shape();
    held_.labels = text.labels();
    held_.keys = text.keys();
    if (text.rows() < 2) read_all();
    return;
  }
  if (has_module(format) && format != FileFormat::jpeg) {
    check_settings_to_read(spec_, format, options_);
    take(open_with_module(file_, format, spec_, options_));
    return;
  }
  if (format != FileFormat::npy && format != FileFormat::raw) {
    held_ = read_labelled(file_, spec_, options_);
    header_.type = type_ = held_.values.type();
    header_.shape = held_.values.shape();
    return;
  }
  check_settings_to_read(spec_, format, options_);
  skip_raw_offset(file_, spec_);
  header_ = format == FileFormat::npy ? read_npy_header(file_) : raw_header(file_, spec_, options_);
  type_ = to_declared_type(Array(header_.type, {0}), options_, spec_.path).type();
  start_ = file_.position();
  if (header_.fortran_order && header_.shape.size() > 1) read_all();
}

ArrayReader::ArrayReader(const Array& values)
    : file_("", ""), header_{values.type(), values.shape()}, type_(values.type()), held_{values} {}

void ArrayReader::take(std::unique_ptr<ArraySource> source) {
  source_ = std::move(source);
  header_ = {source_->type, source_->shape};
  type_ = to_declared_type(Array(header_.type, {0}), options_, spec_.path).type();
}

void ArrayReader::look_for_end(std::int64_t bytes) {
  if (is_open_ended() && file_.ends_within(bytes)) header_ = raw_header(file_, spec_, options_);
}

const LabelledArray& ArrayReader::read_all() {
  if (!held_.values && text_) {
    held_.values = Array(type_, shape());
    text_->read(0, held_.values.size(), held_.values.view().data);
  } else if (!held_.values) {
    const Array stored = source_                           ? source_->read_all()
                         : spec_.format == FileFormat::raw ? read_raw(file_, spec_, options_)
                                                           : read_npy(file_, header_, options_);
    held_.values = to_declared_type(stored, options_, spec_.path);
    header_.shape = stored.shape();
  }
  return held_;
}

std::int64_t ArrayReader::read_stored(std::int64_t first, std::int64_t count, void* into) {
  if (source_) {
    source_->read(first, count, into);
    return count;
  }
  const auto element = static_cast<std::int64_t>(size_of(header_.type));
  const auto bytes = static_cast<std::int64_t>(
      start_ ? file_.read_at(*start_ + first * element, into, count * element)
             : file_.read(into, count * element));
  if (bytes < count * element) {
    const std::int64_t row_bytes = -View{.shape = shape()}.size() * element;
    if (!is_open_ended() || (first * element + bytes) % row_bytes != 0) {
      fail_in(spec_.path,
              fmt::format("the file is cut short: it ends within its {} array of shape {}",
                          header_.type, header_.shape));
    }
  }
  decode_npy_elements(header_, {into, header_.type, {bytes / element}});
  return bytes / element;
}

std::int64_t ArrayReader::read(std::int64_t first, std::int64_t count, void* into) {
  if (text_) {
    text_->read(first, count, into);
    return count;
  }
  if (header_.type == type_) return read_stored(first, count, into);
  ReadOptions options = options_;
  options.warn = [&](const std::string& message) {
    std::call_once(warned_, [&] {
      if (options_.warn) options_.warn(message + " or more");
    });
  };
  constexpr std::int64_t block = 1 << 15;
  for (std::int64_t done = 0; done < count; done += block) {
    Array stored(header_.type, {std::min(block, count - done)});
    View got = stored.view();
    got.shape[0] = read_stored(first + done, stored.size(), got.data);
    const bool is_last = got.size() < stored.size();
    if (is_last) stored = Array::copy_of(got);
    const Array converted = to_declared_type(stored, options, spec_.path, {shape(), first + done});
    std::memcpy(static_cast<std::byte*>(into) + done * size_of(type_), converted.view().data,
                converted.size() * size_of(type_));
    if (is_last) return done + converted.size();
  }
  return count;
}

}  // namespace perch
