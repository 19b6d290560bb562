#include "runtime/streaming/pass/merger.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "core/ir/scalar/evaluate.h"

namespace perch::streaming {
namespace {

std::byte* element_at(const View& array, std::size_t index) {
  return static_cast<std::byte*>(array.data) + index * size_of(array.type);
}

// Calls `work(first, partials)` with room for the partials of a few results at a time.
template <class Work>
void in_blocks(std::size_t results, const Work& work) {
  std::vector<Partial> block(std::min<std::size_t>(results, 256));
  for (std::size_t first = 0; first < results; first += block.size()) {
    work(first, std::span(block).first(std::min(block.size(), results - first)));
  }
}

}  // namespace

Merger::Merger(const ExprPool& pool, ExprId merged)
    : type_(pool[merged].type),
      shape_(sample_of(pool[merged].shape)),
      collects_(pool[merged].prim == Prim::compress) {
  if (collects_) return;
  const ExprNode& node = pool[merged];
  if (node.prim == Prim::reduce) reduction_ = reduction_of(node);
  combiner_ = host_combiner(info_of(reduction_.statistic).combiner, pool[node.args[0]].type);
}

bool Merger::merges_results() const {
  return info_of(reduction_.statistic).result == StatisticInfo::Result::term;
}

void Merger::add(const View& partial) {
  if (collects_) {
    collected_.insert(collected_.end(), element_at(partial, 0),
                      element_at(partial, partial.size()));
  } else if (!partial_) {
    partial_ = Array::copy_of(partial);
  } else if (merges_results()) {
    add_as_terms(partial);
  } else {
    const std::size_t bytes = info_of(info_of(reduction_.statistic).combiner).partial_bytes;
    combiner_.merge_packed(partial_.view().data, partial.data,
                           partial.size() * sizeof(Word) / bytes);
  }
}

void Merger::add_as_terms(const View& results) {
  const View& own = partial_.view();
  in_blocks(own.size(), [&](std::size_t first, std::span<Partial> block) {
    std::ranges::fill(block, combiner_.start);
    for (const View* terms : {&own, &results}) {
      combiner_.add_each(block.data(), {.values = element_at(*terms, first), .n = block.size()}, 1);
    }
    combiner_.finish(block, reduction_.statistic, 0, own.type, element_at(own, first));
  });
}

Array Merger::result() const {
  if (collects_) {
    Array joined(type_, {static_cast<std::int64_t>(collected_.size() / size_of(type_))});
    std::copy(collected_.begin(), collected_.end(), element_at(joined.view(), 0));
    return joined;
  }
  Array result(type_, shape_);
  const std::size_t bytes = info_of(info_of(reduction_.statistic).combiner).partial_bytes;
  const std::byte* packed = element_at(partial_.view(), 0);
  in_blocks(result.view().size(), [&](std::size_t first, std::span<Partial> block) {
    std::ranges::fill(block, combiner_.start);
    if (merges_results()) {
      combiner_.add_each(block.data(),
                         {.values = element_at(partial_.view(), first), .n = block.size()}, 1);
    } else {
      for (std::size_t i = 0; i < block.size(); ++i) {
        std::memcpy(&block[i].state, packed + (first + i) * bytes, bytes);
      }
    }
    combiner_.finish(block, reduction_.statistic, reduction_.ddof, type_,
                     element_at(result.view(), first));
  });
  return result;
}

void add_totals(const View& totals, const View& gains) {
  host_combiner(Combiner::sum, totals.type).merge_packed(totals.data, gains.data, totals.size());
}

void subtract_totals(const View& totals, const View& starts) {
  const Type type = totals.type;
  for (std::int64_t at = 0, size = totals.size(); at < size; ++at) {
    const Word start = load_word(starts.data, type, at);
    store_word(totals.data, type, at,
               evaluate(Prim::sub, type, type, load_word(totals.data, type, at), start, start));
  }
}

}  // namespace perch::streaming
