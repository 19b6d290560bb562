#include "ops/support/radix_select.h"

#include <algorithm>
#include <bit>

#include "ops/support/axes.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

constexpr std::int64_t most_counters = 12288;  // 48 KB, which any block's shared memory holds
constexpr std::int64_t most_bins_a_pass = 4096;

// Of the bins that each of so many histograms can have.
std::int64_t bits_for(std::int64_t histograms) {
  const std::int64_t bins = std::min(most_counters / histograms, most_bins_a_pass);
  return static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(bins))) - 1;
}

std::int64_t passes_for(std::int64_t bits, std::int64_t digit) {
  return (bits + digit - 1) / digit;
}

// The bins of a pass, for keys without their later digits: first those that begin as the lower
// neighbour does, then those that begin as the upper one. No element lies between neighbours, so
// the bins hold one unbroken run of ranks.
struct DigitBins {
  Expr first;
  Expr last;  // of the lower neighbour's
  Expr gap;   // from there to the upper one's

  static DigitBins after(const Neighbours& known, std::int64_t digit) {
    const Expr first = known.below << digit;
    const Expr between = maximum(known.above - known.below, 1) - 1;
    return {first, first + ((std::int64_t{1} << digit) - 1), between << digit};
  }
  [[nodiscard]] Expr bin_of(const Expr& key) const {
    return key - where(key <= last, first, first + gap);
  }
  [[nodiscard]] Expr key_of(const Expr& bin) const {
    const Expr key = first + bin;
    return where(key <= last, key, key + gap);
  }
};

Expr greatest(const Expr& values, const Expr& mask) {
  return reduce(values, {Statistic::max, 1}, mask);
}

}  // namespace

RadixSelect::RadixSelect(const Expr& x, std::int64_t arrays, std::int64_t searches)
    : keys_(x.type()),
      key_(cast(keys_.key_of(x), keys_.wide_type())),
      later_digit_(bits_for(arrays * searches) - 1) {
  const auto bits = static_cast<std::int64_t>(8 * size_of(x.type()));
  const std::int64_t widest = std::min(bits, bits_for(arrays));
  // Digits of even lengths need the fewest counters.
  const std::int64_t passes = 1 + passes_for(bits - widest, later_digit_);
  const std::int64_t even = std::min(widest, passes_for(bits + passes - 1, passes));
  const std::int64_t digit = std::max(even, bits - (passes - 1) * later_digit_);
  later_bits_ = bits - digit;
  const Expr bin = cast(key_ >> later_bits_, Type::i32);
  first_counts_ = count_bins(where(keys_.is_number(key_), bin, -1), std::int64_t{1} << digit);
  first_totals_ = scan_rows(first_counts_);
}

Expr RadixSelect::numbers() const { return pick(first_totals_, 0, first_totals_.shape()[0] - 1); }

Neighbours RadixSelect::find(const Neighbours& ranks) const {
  const Type type = key_.type();
  const auto bin_numbers = [&](const Expr& counts) {
    return cast(iota(key_.pool(), counts.shape(), 0), type);
  };
  // For each bin of the latest pass: how its keys begin, and the rank of its first element.
  Expr begins = bin_numbers(first_counts_);
  Expr starts = first_totals_ - first_counts_;
  for (std::int64_t left = later_bits_;;) {
    const Expr is_reached = starts <= ranks.below;
    const Neighbours known{greatest(begins, is_reached), greatest(begins, starts <= ranks.above)};
    if (left == 0) return {keys_.value_of(known.below), keys_.value_of(known.above)};

    const std::int64_t digit = passes_for(left, passes_for(left, later_digit_));
    const std::int64_t count = std::int64_t{2} << digit;
    left -= digit;
    const DigitBins bins = DigitBins::after(known, digit);
    const Expr bin = bins.bin_of(left > 0 ? key_ >> left : key_);
    // Narrowing a wide number must not bring it into range.
    const Expr counts = count_bins(type == Type::u64 ? minimum(bin, count) : bin, count);
    begins = bins.key_of(bin_numbers(counts));
    starts = scan_rows(counts) - counts + greatest(starts, is_reached);
  }
}

}  // namespace perch::ops
