#pragma once
#include "core/base/system/stop.h"
#include "io/arrays/csv/schema.h"
#include "io/file/text_file.h"

namespace perch::csv {

inline void check_for_stop_after(const Row& row) {
  constexpr double additions_a_byte = 100;
  check_for_stop(additions_a_byte * static_cast<double>(row.text.size()));
}

// Where a piece lies in its file.
struct Extent {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::int64_t lines_before = 0;
};

// Whole rows of data, each with the comments and empty rows above it.
struct Piece {
  std::shared_ptr<const SourceFile> source;
  std::string_view data;  // within the source's text
  Extent extent{};
  bool is_last = true;  // if not, another row follows
};

// The schema of a file, and its data: as one piece, or as many that are read when asked for.
class Pieces {
 public:
  Pieces(std::shared_ptr<const SourceFile> text, const FileSpec& spec, const ReadOptions& options);
  Pieces(const TextParts& parts, const FileSpec& spec, const ReadOptions& options);

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] const std::string& path() const { return head_->name; }
  [[nodiscard]] Piece first() const;
  [[nodiscard]] Piece after(const Piece& piece) const;
  // Reads one of many pieces again. Threads may call it at once.
  [[nodiscard]] Piece at(const Extent& extent) const;

  // Visits each row until `visit` returns false.
  template <class Visitor>
  void each_row(const Visitor& visit) const {
    Row row;
    for (Piece piece = first();; piece = after(piece)) {
      for (RowReader reader(piece.data, schema_.delimiter); reader.next(row);) {
        check_for_stop_after(row);
        if (!visit(row)) return;
      }
      if (piece.is_last) return;
    }
  }

 private:
  [[nodiscard]] Piece piece_of(std::string bytes, const Extent& extent) const;
  [[nodiscard]] Piece cut(std::int64_t begin, std::int64_t lines_before) const;

  const TextParts* parts_ = nullptr;
  std::shared_ptr<const SourceFile> head_;  // all of the text, or enough to show the schema
  Schema schema_;
};

}  // namespace perch::csv
