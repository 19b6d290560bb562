#pragma once
#include <span>
#include <vector>

#include "backends/cpu/reduce/terms.h"
#include "backends/cpu/reduce/tuning.h"

namespace perch::cpu {

// Feeds all the accumulators of one set of terms, on one thread, from blocks in which neighbours
// go to the same result. They share each pass over the elements.
class RunReducer {
 public:
  // One for each set of terms.
  [[nodiscard]] static std::vector<RunReducer> for_each_set(const Kernel& kernel,
                                                            const LoopSet& loops);

  // The block holds `rows` runs of `length` elements, each `start` elements into those of its
  // result. Run r goes to `partials[k * rows + r]` for the kernel's accumulator k.
  void add(Interpreter& block, std::size_t rows, std::size_t length, std::int64_t start,
           std::span<Partial> partials);
  // Call after the last block of those results, whose partials may lag until then.
  void flush(std::span<Partial> partials);

 private:
  struct Member {
    std::size_t accumulator;
    Tuning tuning;
    bool seeks_greatest;
    HostCombiner combiner;
  };
  // The elements of one run that count, in each type that a member needs.
  struct Run {
    const std::byte* values;
    const std::byte* reals;  // f32 or f64
    const std::byte* words;
    std::size_t n;
  };

  RunReducer(const Accumulator& first, const LoopSet& loops);
  void enrol(std::size_t index, const Accumulator& accumulator);
  [[nodiscard]] Run widened(const std::byte* values, std::size_t n);
  void add_to(Partial& total, const Member& member, const Run& run, const TermRun& terms) const;
  void add_first_extreme(Partial& total, const Member& member, const TermRun& terms) const;
  void add_bounds(Partial& total, const Member& member, std::int64_t position) const;

  const Accumulator& first_;
  const LoopSet& loops_;
  std::vector<Member> members_;
  Terms terms_;
  Widener to_reals_;
  Widener to_words_;
  Memory kept_;
  Wanted wanted_;
  bool needs_words_ = false;
  // A summary goes on over several blocks if it is all that the members need.
  Summary summary_;
  bool may_go_on_ = true;
};

}  // namespace perch::cpu
