#include "io/arrays/csv/pieces.h"

#include <algorithm>

#include "io/arrays/csv/sample.h"

namespace perch::csv {
namespace {

constexpr std::int64_t piece_bytes = 1 << 17;
// A quote that is still open after this much is taken never to close.
constexpr std::int64_t longest_quote = 1 << 23;

// So much of the file that the rows which show its schema are well within it.
std::shared_ptr<const SourceFile> head_of(const TextParts& parts, const FileSpec& spec) {
  for (std::int64_t bytes = 2 * piece_bytes;; bytes *= 2) {
    auto head = parts.decode(parts.lines_at(0, bytes), 0);
    if (bytes >= parts.size()) return head;
    const std::vector<SampleRow> rows = take_sample(head, spec, {}).rows;
    const auto is_open = [](const Row& row) { return row.unclosed_quote; };
    if (rows.empty() || (bytes < longest_quote && std::any_of(rows.begin(), rows.end(), is_open)))
      continue;
    // A sample that ran out of text has no row after it.
    const Span last = span_in(head, rows.back().text);
    const std::string_view rest = std::string_view(head->text).substr(last.offset + last.length);
    if (Row row; rest.size() > head->text.size() / 2 && RowReader(rest, no_delimiter).next(row))
      return head;
  }
}

// The length of the whole rows in `lines` that are known to have another after them.
std::size_t length_before_last_row(std::string_view lines, char delimiter, bool quotes_may_close) {
  // Without quotes any line begins a row, so the last few will do, unless they have proved too few.
  const bool splits_all = std::ssize(lines) > piece_bytes || lines.find('"') < lines.size();
  const std::size_t from = splits_all ? 0 : lines.rfind('\n', lines.size() / 16 * 15) + 1;
  RowReader reader(lines.substr(from), delimiter);
  std::size_t length = 0;
  std::size_t through_row = 0;
  for (Row row; reader.next(row);) {
    length = through_row;
    if (row.unclosed_quote && quotes_may_close) break;
    through_row = row.text.data() + row.text.size() + 1 - lines.data();
  }
  return length;
}

}  // namespace

Pieces::Pieces(std::shared_ptr<const SourceFile> text, const FileSpec& spec,
               const ReadOptions& options)
    : head_(std::move(text)), schema_(infer_schema(head_, spec, options)) {}

Pieces::Pieces(const TextParts& parts, const FileSpec& spec, const ReadOptions& options)
    : parts_(&parts), head_(head_of(parts, spec)), schema_(infer_schema(head_, spec, options)) {}

Piece Pieces::first() const { return parts_ ? cut(0, 0) : Piece{head_, schema_.data}; }

Piece Pieces::after(const Piece& piece) const {
  const char* const start = piece.source->text.data();
  const std::int64_t lines = std::count(start, piece.data.data() + piece.data.size(), '\n');
  return cut(piece.extent.end, piece.extent.lines_before + lines);
}

Piece Pieces::at(const Extent& extent) const {
  return piece_of(parts_->bytes_at(extent.begin, extent.end - extent.begin), extent);
}

Piece Pieces::piece_of(std::string bytes, const Extent& extent) const {
  Piece piece{parts_->decode(std::move(bytes), extent.begin), {}, extent};
  piece.data = piece.source->text;
  const std::size_t above = extent.begin == 0 ? span_in(head_, schema_.data).offset : 0;
  piece.data.remove_prefix(std::min(above, piece.data.size()));
  piece.is_last = extent.end == parts_->size();
  return piece;
}

Piece Pieces::cut(std::int64_t begin, std::int64_t lines_before) const {
  for (std::int64_t bytes = piece_bytes;; bytes *= 2) {
    const std::string lines = parts_->lines_at(begin, bytes);
    Piece piece = piece_of(lines, {begin, begin + std::ssize(lines), lines_before});
    if (piece.is_last) return piece;
    const std::size_t length =
        length_before_last_row(piece.data, schema_.delimiter, bytes < longest_quote);
    if (length == 0) continue;
    piece.data = piece.data.substr(0, length);
    const std::int64_t count =
        std::count(piece.source->text.data(), piece.data.data() + length, '\n');
    piece.extent.end = begin + length_of_lines(lines, count);
    return piece;
  }
}

}  // namespace perch::csv
