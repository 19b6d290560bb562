#include "backends/cpu/reduce/bin_counts.h"

#include <algorithm>
#include <cstring>

#include "backends/cpu/compile/operation.h"

namespace perch::cpu {
namespace {

constexpr std::size_t most_copies = 4;
constexpr std::uint32_t spare_bins = 8;

// They must fit the first-level cache. A sum of floats has two histograms; a maximum hardly stores.
std::size_t copies_for(const Histogram& histogram) {
  if (histogram.combiner != Combiner::sum) return 1;
  return histogram.bins <= (histogram.values.empty() ? 1024 : 256) ? most_copies : 1;
}

}  // namespace

BinCounts::BinCounts(const Histogram& histogram, const LoopSet& loops)
    : histogram_(histogram),
      copies_(copies_for(histogram)),
      counts_(copies_ * (histogram.bins + spare_bins)),
      lesser_(find_operation(loops, Prim::min, Type::u32, Type::u32)) {
  spare_.reserve(2 * sizeof(Block));
  for (std::size_t k = 0; k < beyond_.size(); ++k) beyond_[k] = histogram.bins + k % spare_bins;
}

void BinCounts::clear() { std::fill(counts_.begin(), counts_.end(), 0); }

template <class Update>
void BinCounts::update_each(const std::uint32_t* bin, std::size_t n, Update update) {
  std::uint64_t* copy[most_copies];
  for (std::size_t k = 0; k < most_copies; ++k)
    copy[k] = &counts_[k % copies_ * (histogram_.bins + spare_bins)];
  std::size_t i = 0;
#pragma GCC unroll 2
  for (; i + most_copies <= n; i += most_copies) {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < most_copies; ++k) update(copy[k][bin[i + k]], i + k);
  }
  for (; i < n; ++i) update(copy[0][bin[i]], i);
}

template <class T>
void BinCounts::combine(const std::uint32_t* bin, const T* values, std::size_t n) {
  // Zeros change nothing, and the last digits of a sum are often all zero.
  if (values[0] == 0 && std::memcmp(values, values + 1, (n - 1) * sizeof(T)) == 0) return;
  if (histogram_.combiner == Combiner::sum) {
    update_each(bin, n, [=](std::uint64_t& sum, std::size_t i) { sum += values[i]; });
  } else {
    // A new maximum is rare, so a branch saves nearly all the stores.
    update_each(bin, n, [=](std::uint64_t& most, std::size_t i) {
      if (values[i] > most) [[unlikely]]
        most = values[i];
    });
  }
}

void BinCounts::add(const Interpreter& block, std::size_t n) {
  if (n == 0) return;
  auto* spare = reinterpret_cast<Block*>(spare_.data());
  auto* bin = reinterpret_cast<std::uint32_t*>(spare);
  for (std::size_t term = 0; term < histogram_.terms.size(); ++term) {
    const Value given{block.elements(histogram_.terms[term], spare[0]), group_length};
    const Value beyond{beyond_.data(), 0};
    lesser_.loop(bin, given, beyond, beyond, whole_groups(n), lesser_);
    if (histogram_.values.empty()) {
      update_each(bin, n, [](std::uint64_t& count, std::size_t) { ++count; });
      continue;
    }
    const void* values = block.elements(histogram_.values[term], spare[1]);
    if (histogram_.type == Type::u32) {
      combine(bin, static_cast<const std::uint32_t*>(values), n);
    } else {
      combine(bin, static_cast<const std::uint64_t*>(values), n);
    }
  }
}

void BinCounts::add_to(std::uint64_t* totals) const {
  const bool sums = histogram_.combiner == Combiner::sum;
  for (std::size_t k = 0; k < copies_; ++k) {
    const std::uint64_t* copy = &counts_[k * (histogram_.bins + spare_bins)];
    for (std::int64_t bin = 0; bin < histogram_.bins; ++bin)
      totals[bin] = sums ? totals[bin] + copy[bin] : std::max(totals[bin], copy[bin]);
  }
}

}  // namespace perch::cpu
