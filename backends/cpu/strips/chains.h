#pragma once
#include <functional>
#include <span>
#include <vector>

#include "backends/cpu/strips/footprint.h"
#include "backends/cpu/threads/scheduler.h"

namespace perch::cpu {

// A step that can be done a range of units at a time. A unit is an element of a flat kernel, a
// result of a reduction or a row of a scan or sort, and fills an equal part of each buffer that the
// step writes.
class Link {
 public:
  Link(const HostState& host, const Step& step, std::int64_t units);

  [[nodiscard]] const Step& step() const { return *step_; }
  [[nodiscard]] std::int64_t units() const { return units_; }
  [[nodiscard]] std::int64_t elements_a_unit() const { return elements_a_unit_; }
  [[nodiscard]] std::int64_t entries_a_unit(const HostState& host, BufferId written) const;

  // The units that fill `reads`, which has a range for each buffer. Its own ranges are cleared.
  [[nodiscard]] Range take_units(const HostState& host, std::span<Range> reads) const;
  // Grows `reads` to hold what those units read.
  void add_reads(const HostState& host, Range units, std::span<Range> reads,
                 Footprint& footprint) const;

 private:
  const Step* step_;
  std::int64_t units_;
  std::int64_t elements_a_unit_ = 0;
};

// Consecutive steps that run strip by strip. A strip is a range of the last one's units, for which
// the others compute only what it reads, so their buffers stay in the cache and are never whole.
struct Chain {
  std::vector<Link> links;
  std::int64_t strip = 0;  // in units
  std::size_t threads = 1;
};

// The plan's chains at the current sizes. `count_units` is that of a kernel's runner.
[[nodiscard]] std::vector<Chain> find_chains(
    const HostState& host, const Scheduler& scheduler,
    const std::function<std::int64_t(std::size_t kernel)>& count_units);

}  // namespace perch::cpu
