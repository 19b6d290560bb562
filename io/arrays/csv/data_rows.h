#pragma once
#include <functional>
#include <string>
#include <vector>

#include "io/arrays/csv/advice.h"
#include "io/arrays/csv/pieces.h"

namespace perch::csv {

// Walks the rows below the header. Each is given to the visitor, refused, or left out with a
// warning.
class DataRows {
 public:
  using Visitor = std::function<void(const Row&)>;

  DataRows(const Pieces& pieces, const FileSpec& spec, const ReadOptions& options);

  // Returns their number. Each has a cell for every one of the schema's `kinds`.
  std::int64_t for_each(const Visitor& visit);
  // The first `count` rows of a piece that `for_each` has been through, without its warnings.
  void for_each_again(const Extent& extent, std::int64_t count, const Visitor& visit);

  // These are about the row being visited, in which `text` lies.
  [[nodiscard]] const Extent& extent() const { return piece_.extent; }
  [[nodiscard]] Error::Place place(std::string_view text) const;
  // Warns once, at the end, however often `what` is noted.
  void note(std::string_view text, std::string_view what);
  // For a row that cannot be read: the settings that would leave it out.
  [[nodiscard]] std::vector<Advice> advice_to_leave_out(const Row& row) const;

 private:
  struct Note {
    std::string what;
    std::int64_t first_line = 0;
    std::int64_t count = 0;
  };

  [[nodiscard]] std::int64_t line_of(std::string_view text) const;
  [[nodiscard]] std::int64_t rows_in_file() const;
  [[nodiscard]] bool is_padding(const Row& row) const;
  [[nodiscard]] bool is_closing_total(const Row& row);
  void check_cells(const Row& row) const;
  void note_lines_above(const Row& row);
  void note_comments(std::string_view lines);
  void note_summary(const Row& row, bool is_last);

  const Pieces& pieces_;
  const Schema& schema_;
  const FileSpec& spec_;
  const ReadOptions& options_;
  Piece piece_;
  std::int64_t position_ = 0;  // of the row, among all below the header
  std::vector<Note> notes_;
  std::string summary_warning_;
  bool met_unlabelled_ = false;
};

}  // namespace perch::csv
