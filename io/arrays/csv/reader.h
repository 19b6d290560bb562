#pragma once
#include <memory>

#include "io/arrays/array_file.h"
#include "io/file/input_file.h"

namespace perch::csv {

// The columns that `spec` picks, or else all that hold numbers: (rows,) for one, otherwise
// (rows, columns).
[[nodiscard]] LabelledArray read_numbers(InputFile& file, const FileSpec& spec,
                                         ReadOptions options);

// The cells of each of these columns as they are written, for the same rows that `read_numbers`
// gives. A name that no column has is left out.
[[nodiscard]] TextColumns read_text_columns(InputFile& file, const FileSpec& spec,
                                            std::span<const std::string> names);

// What `read_numbers` gives, a part at a time.
class NumberStream {
 public:
  // Reads through the file, with all of its warnings and errors, and keeps only where its rows are.
  // The file must pass `TextParts::can_read`, and the arguments must outlive the stream.
  NumberStream(const InputFile& file, const FileSpec& spec, const ReadOptions& options);
  ~NumberStream();

  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] Dims shape() const;
  [[nodiscard]] std::vector<std::string> labels() const;
  [[nodiscard]] std::vector<std::string> keys() const;
  // Elements, counted in C order. Threads may call it at once.
  void read(std::int64_t first, std::int64_t count, void* into) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace perch::csv
