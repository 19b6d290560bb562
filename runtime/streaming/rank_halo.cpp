#include "runtime/streaming/rank_halo.h"

#include <algorithm>
#include <memory>

#include "runtime/streaming/ranks.h"

namespace perch::streaming {
namespace {

// Elements of the whole array, from `first` on.
struct HaloPiece {
  std::int64_t first;
  Array elements;
};

}  // namespace

ElementReader reader_with_halo(const Ranks& ranks, const View& array, RowRange own,
                               std::int64_t history, std::int64_t ahead) {
  const std::int64_t row =
      View{.shape = Dims(std::span(array.shape.begin() + 1, array.shape.end()))}.size();
  const std::int64_t begin = own.begin * row;
  const std::int64_t end = own.end * row;
  const ElementReader mine = reader_of(array, begin);

  // Each rank gives its first rows and its last, each after where they start.
  std::vector<Array> given;
  const auto give = [&](std::int64_t first, std::int64_t count) {
    given.push_back(Array::copy_of(view(&first, {})));
    mine.read(first, count, given.emplace_back(array.type, Dims{count}).view().data);
  };
  const std::int64_t tail = std::min(history * row, end - begin);
  give(begin, std::min(ahead * row, end - begin));
  give(end - tail, tail);
  const auto pieces = std::make_shared<std::vector<HaloPiece>>();
  for (const std::vector<Array>& theirs : gather(ranks, given)) {
    for (std::size_t at = 0; at < theirs.size(); at += 2) {
      pieces->push_back({theirs[at].to_vector<std::int64_t>()[0], theirs[at + 1]});
    }
  }

  const auto bytes = static_cast<std::int64_t>(size_of(array.type));
  return {[=](std::int64_t first, std::int64_t count, void* into) {
    const auto copy = [&](const ElementReader& source, std::int64_t from, std::int64_t to) {
      from = std::max(from, first);
      to = std::min(to, first + count);
      if (from < to)
        source.read(from, to - from, static_cast<char*>(into) + (from - first) * bytes);
    };
    copy(mine, begin, end);
    if (first >= begin && first + count <= end) return count;
    for (const HaloPiece& piece : *pieces) {
      copy(reader_of(piece.elements.view(), piece.first), piece.first,
           piece.first + piece.elements.size());
    }
    return count;
  }};
}

}  // namespace perch::streaming
