#include "backends/cpu/reduce/results.h"

#include <algorithm>

namespace perch::cpu {

Results::Results(const Kernel& kernel, const Binding& binding, const Partition& cut,
                 const LoopSet& loops)
    : kernel_(kernel), binding_(binding), cut_(cut), loops_(loops) {
  for (const Accumulator& accumulator : kernel.accumulators) {
    combiners_.push_back(host_combiner(accumulator.combiner, accumulator.type));
  }
}

void Results::begin_run() {
  if (cut_.segments > 1) partials_.resize(combiners_.size() * cut_.results * cut_.segments);
}

void Results::deliver_lanes(std::span<LaneReducer> reducers, std::int64_t first,
                            std::int64_t segment) {
  for (std::size_t k = 0; k < reducers.size(); ++k) {
    LaneReducer& reducer = reducers[k];
    if (cut_.segments == 1 && is_plain_sum(kernel_.accumulators[k]) && !reducer.sums().empty()) {
      write_sums(k, first, reducer.sums());
    } else {
      deliver(k, first, segment, reducer.merge_lanes());
    }
  }
}

std::span<Partial> Results::partials_of(std::size_t accumulator, std::int64_t segment) {
  return std::span(partials_).subspan((accumulator * cut_.segments + segment) * cut_.results,
                                      cut_.results);
}

void Results::deliver(std::size_t accumulator, std::int64_t first, std::int64_t segment,
                      std::span<const Partial> partials) {
  if (cut_.segments == 1) return write_results(accumulator, first, partials);
  std::ranges::copy(partials, partials_of(accumulator, segment).begin() + first);
}

void Results::write_results(std::size_t accumulator, std::int64_t first,
                            std::span<const Partial> partials) const {
  const HostCombiner& combiner = combiners_[accumulator];
  const Accumulator& source = kernel_.accumulators[accumulator];
  for (const Accumulator::Result& wanted : source.results) {
    const Type type = binding_.type(wanted.operand);
    std::byte* results = binding_.operands[wanted.operand];
    if (wanted.unfinished) {
      combiner.pack(partials, results + first * info_of(source.combiner).partial_bytes);
    } else {
      combiner.finish(partials, wanted.statistic, wanted.ddof, type,
                      results + first * size_of(type));
    }
  }
}

void Results::write_sums(std::size_t accumulator, std::int64_t first,
                         std::span<const double> sums) const {
  const Accumulator& source = kernel_.accumulators[accumulator];
  const double divisor = source.combiner == Combiner::mean ? static_cast<double>(cut_.length) : 1;
  for (const Accumulator::Result& wanted : source.results) {
    const Type type = binding_.type(wanted.operand);
    loops_.finish_sums(binding_.operands[wanted.operand] + first * size_of(type), type, sums.data(),
                       divisor, sums.size());
  }
}

// In pairs, which loses fewer digits than in turn.
void Results::merge_segments() {
  if (cut_.segments == 1) return;
  for (std::size_t k = 0; k < combiners_.size(); ++k) {
    for (std::int64_t gap = 1; gap < cut_.segments; gap *= 2) {
      for (std::int64_t at = 0; at + gap < cut_.segments; at += 2 * gap) {
        combiners_[k].merge(partials_of(k, at).data(), partials_of(k, at + gap));
      }
    }
    write_results(k, 0, partials_of(k, 0));
  }
}

}  // namespace perch::cpu
