#include "runtime/streaming/pass/merger.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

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

void merge_as_terms(const HostCombiner& combiner, Statistic statistic, const View& own,
                    const View& results) {
  in_blocks(own.size(), [&](std::size_t first, std::span<Partial> block) {
    std::ranges::fill(block, combiner.start);
    for (const View* terms : {&own, &results}) {
      combiner.add_each(block.data(), {.values = element_at(*terms, first), .n = block.size()}, 1);
    }
    combiner.finish(block, statistic, 0, own.type, element_at(own, first));
  });
}

}  // namespace

Merger::Merger(const ExprPool& pool, ExprId merged)
    : type_(pool[merged].type),
      shape_(sample_of(pool[merged].shape)),
      collects_(pool[merged].prim == Prim::compress) {
  if (collects_) return;
  const ExprNode& node = pool[merged];
  if (node.prim == Prim::reduce) reduction_ = reduction_of(node);
  const bool of_bins = node.prim == Prim::bincount;
  if (of_bins) reduction_.statistic = plain_statistic(combiner_of(node));
  combiner_ = host_combiner(info_of(reduction_.statistic).combiner,
                            of_bins ? type_ : pool[node.args[0]].type);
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
    merge_as_terms(combiner_, reduction_.statistic, partial_.view(), partial);
  } else {
    const std::size_t bytes = info_of(info_of(reduction_.statistic).combiner).partial_bytes;
    combiner_.merge_packed(partial_.view().data, partial.data,
                           partial.size() * sizeof(Word) / bytes);
  }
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

void add_totals(const std::optional<Combiner>& combiner, const View& totals, const View& gains) {
  const Type type = totals.type;
  if (!combiner) {
    std::copy(element_at(gains, 0), element_at(gains, gains.size()), element_at(totals, 0));
  } else if (const Statistic statistic = plain_statistic(*combiner); info_of(statistic).selects()) {
    merge_as_terms(host_combiner(*combiner, type), statistic, totals, gains);
  } else {
    host_combiner(*combiner, type).merge_packed(totals.data, gains.data, totals.size());
  }
}

}  // namespace perch::streaming
