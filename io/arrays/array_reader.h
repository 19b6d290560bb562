#pragma once
#include <mutex>

#include "io/arrays/array_file.h"
#include "io/arrays/array_source.h"
#include "io/arrays/csv/reader.h"
#include "io/arrays/formats/npy_header.h"

namespace perch {

// An array in a file, in its declared type. A raw, TIFF, HDF5 or WAV file, a stack of frames, or a
// .npy file in C order, is read only when asked, and can be read in parts. So can most CSV files of
// over `most_text` bytes, which are checked at once. Any other is read at once, and held.
class ArrayReader {
 public:
  ArrayReader(FileSpec spec, ReadOptions options, std::int64_t most_text = INT64_MAX);
  // Holds a host array that comes from no file.
  explicit ArrayReader(const Array& values);

  [[nodiscard]] Type type() const { return type_; }
  // That in the file, unless the array was held at once or is parsed.
  [[nodiscard]] Type stored_type() const { return header_.type; }
  // 0 unless it is a sound.
  [[nodiscard]] int sample_rate() const { return source_ ? source_->sample_rate : 0; }
  // The first extent is -1 for a raw pipe whose end has not been seen.
  [[nodiscard]] const Dims& shape() const { return header_.shape; }
  [[nodiscard]] bool is_open_ended() const { return !shape().empty() && shape()[0] < 0; }
  // Reads ahead in a pipe by up to `bytes`, to learn its shape.
  void look_for_end(std::int64_t bytes);

  // The values are unset unless the array is held.
  [[nodiscard]] const LabelledArray& held() const { return held_; }
  const LabelledArray& read_all();

  // Whether `read` parses text, which is slow unless it is asked for many whole rows.
  [[nodiscard]] bool parses_text() const { return text_.has_value(); }
  // Whether `read` must be called for one part after another, as for a pipe.
  [[nodiscard]] bool in_order() const { return !held_.values && !start_ && !text_ && !source_; }
  // Reads elements, counted in C order, of an array that is not held. It gives fewer only at an
  // open end. Threads may call it at once, unless `in_order`.
  std::int64_t read(std::int64_t first, std::int64_t count, void* into);

 private:
  void take(std::unique_ptr<ArraySource> source);
  std::int64_t read_stored(std::int64_t first, std::int64_t count, void* into);

  FileSpec spec_;
  ReadOptions options_;
  InputFile file_;
  NpyHeader header_;
  Type type_ = Type::f32;
  std::optional<std::int64_t> start_;  // of the elements, in a file that can be read anywhere
  std::optional<csv::NumberStream> text_;
  std::unique_ptr<ArraySource> source_;
  LabelledArray held_;
  std::once_flag warned_;
};

}  // namespace perch
