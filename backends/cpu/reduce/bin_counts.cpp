#include "backends/cpu/reduce/bin_counts.h"

#include "backends/cpu/compile/operation.h"

namespace perch::cpu {
namespace {

constexpr std::size_t most_copies = 4;
constexpr std::int64_t most_copied_bins = 1024;
constexpr std::uint32_t spare_bins = 8;

}  // namespace

BinCounts::BinCounts(const Histogram& histogram, const LoopSet& loops)
    : histogram_(histogram),
      copies_(histogram.bins <= most_copied_bins ? most_copies : 1),
      counts_(copies_ * (histogram.bins + spare_bins)),
      lesser_(find_operation(loops, Prim::min, Type::u32, Type::u32)) {
  spare_.reserve(sizeof(Block));
  for (std::size_t k = 0; k < beyond_.size(); ++k) beyond_[k] = histogram.bins + k % spare_bins;
}

void BinCounts::clear() { std::fill(counts_.begin(), counts_.end(), 0); }

void BinCounts::add(const Interpreter& block, std::size_t n) {
  const auto bins = static_cast<std::uint32_t>(histogram_.bins);
  std::int64_t* copy[most_copies];
  for (std::size_t k = 0; k < most_copies; ++k)
    copy[k] = &counts_[k % copies_ * (bins + spare_bins)];
  for (const Register term : histogram_.terms) {
    auto* bin = reinterpret_cast<std::uint32_t*>(spare_.data());
    const Value given{block.elements(term, *reinterpret_cast<Block*>(bin)), group_length};
    const Value beyond{beyond_.data(), 0};
    lesser_.loop(bin, given, beyond, beyond, whole_groups(n), lesser_);
    std::size_t i = 0;
#pragma GCC unroll 2
    for (; i + most_copies <= n; i += most_copies) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < most_copies; ++k) ++copy[k][bin[i + k]];
    }
    for (; i < n; ++i) ++copy[0][bin[i]];
  }
}

void BinCounts::add_to(std::int64_t* totals) const {
  for (std::size_t k = 0; k < copies_; ++k) {
    const std::int64_t* copy = &counts_[k * (histogram_.bins + spare_bins)];
    for (std::int64_t bin = 0; bin < histogram_.bins; ++bin) totals[bin] += copy[bin];
  }
}

}  // namespace perch::cpu
