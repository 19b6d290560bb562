#include "io/arrays/csv/reader.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/base/text.h"
#include "io/arrays/csv/column_reader.h"

namespace perch::csv {
namespace {

// Runs `read`, which uses `options`. Its warnings wait until it succeeds, as the advice in them may
// not work if it fails. `text` is the whole file, or its parts.
template <class Text>
void read_with_advice(const Text& text, const FileSpec& spec, ReadOptions& options,
                      const std::function<void()>& read) {
  std::vector<std::string> warnings;
  const auto warn =
      std::exchange(options.warn, [&](const std::string& message) { warnings.push_back(message); });
  try {
    read();
    options.warn = nullptr;
  } catch (const Refusal& refusal) {
    fail_with_advice(refusal, spec, [&](const FileSpec& advised) {
      const Pieces pieces(text, advised, options);
      return ColumnReader(pieces, advised, options).for_each_value([](Word) {}) > 0;
    });
  }
  if (warn) std::ranges::for_each(warnings, warn);
}

}  // namespace

LabelledArray read_numbers(InputFile& file, const FileSpec& spec, ReadOptions options) {
  const std::shared_ptr<const SourceFile> text = read_text_file(file, spec.encoding);
  LabelledArray result;
  read_with_advice(text, spec, options, [&] {
    const Pieces pieces(text, spec, options);
    ColumnReader reader(pieces, spec, options);
    const std::string_view data = pieces.schema().data;
    const std::int64_t most_rows =
        std::min<std::int64_t>(std::ranges::count(data, '\n') + (data.ends_with('\n') ? 0 : 1),
                               std::ssize(data) / std::ssize(pieces.schema().kinds) + 1);
    const Array values(reader.type(), reader.shape_for(most_rows));
    View filled = values.view();
    std::int64_t stored = 0;
    filled.shape = reader.shape_for(reader.for_each_value(
        [&](Word value) { store_word(filled.data, filled.type, stored++, value); }));
    result = {filled.shape == values.shape() ? values : Array::copy_of(filled), reader.labels(),
              reader.rounding(), reader.keys()};
  });
  return result;
}

TextColumns read_text_columns(InputFile& file, const FileSpec& spec,
                              std::span<const std::string> names) {
  ReadOptions quiet;
  TextColumns result;
  const std::shared_ptr<const SourceFile> text = read_text_file(file, spec.encoding);
  read_with_advice(text, spec, quiet, [&] {
    const Pieces pieces(text, spec, quiet);
    const ColumnIndex index(pieces.schema().names);
    std::vector<std::pair<std::size_t, std::vector<std::string>*>> found;
    for (const std::string& name : names) {
      if (result.contains(name) || index.named_by(name).empty()) continue;
      found.emplace_back(index.select(name, file.path()).columns[0], &result[name]);
    }
    if (found.empty()) return;
    DataRows(pieces, spec, quiet).for_each([&](const Row& row) {
      for (const auto& [column, cells] : found)
        cells->push_back(column < row.cells.size() ? cell_text(row.cells[column]) : "");
    });
  });
  return result;
}

struct NumberStream::State {
  TextParts parts;
  ReadOptions options;
  std::unique_ptr<Pieces> pieces;
  std::unique_ptr<ColumnReader> reader;
  std::vector<Extent> extents;
  std::vector<std::int64_t> firsts;  // the first element of each extent, and then their number
};

NumberStream::NumberStream(const InputFile& file, const FileSpec& spec, const ReadOptions& options)
    : state_(std::make_unique<State>(State{TextParts(file, spec.encoding), options})) {
  State& state = *state_;
  read_with_advice(state.parts, spec, state.options, [&] {
    state.pieces = std::make_unique<Pieces>(state.parts, spec, state.options);
    state.reader = std::make_unique<ColumnReader>(*state.pieces, spec, state.options);
    ColumnReader& reader = *state.reader;
    std::int64_t count = 0;
    reader.for_each_value([&](Word) {
      if (count == 0 || state.extents.back().begin != reader.extent().begin) {
        state.extents.push_back(reader.extent());
        state.firsts.push_back(count);
      }
      ++count;
    });
    state.firsts.push_back(count);
  });
}

NumberStream::~NumberStream() = default;

std::int64_t NumberStream::rows() const {
  return state_->firsts.back() / state_->reader->columns();
}

Dims NumberStream::shape() const { return state_->reader->shape_for(rows()); }

std::vector<std::string> NumberStream::labels() const { return state_->reader->labels(); }

std::vector<std::string> NumberStream::keys() const { return state_->reader->keys(); }

void NumberStream::read(std::int64_t first, std::int64_t count, void* into) const {
  const std::vector<std::int64_t>& firsts = state_->firsts;
  ColumnReader reader = *state_->reader;  // each thread needs its own
  std::size_t piece = std::upper_bound(firsts.begin(), firsts.end(), first) - firsts.begin() - 1;
  for (std::int64_t at = first; at < first + count; at = firsts[++piece]) {
    const std::int64_t end = std::min(first + count, firsts.at(piece + 1));
    reader.read_again(state_->extents[piece], at - firsts[piece], end - firsts[piece],
                      static_cast<std::byte*>(into) + (at - first) * size_of(reader.type()));
  }
}

}  // namespace perch::csv
