#include "backends/cpu/strips/chain_runner.h"

#include <cstring>

#include "backends/cpu/kernel_runner.h"
#include "backends/cpu/run/algorithms.h"

namespace perch::cpu {
namespace {

constexpr std::int64_t tasks_a_thread = 4;

// The part of a link's buffers that one thread holds, in units.
struct Window {
  std::int64_t origin = 0;  // which unit is at the start of the memory
  std::int64_t capacity = 0;
  Range held;
  Range missing;  // what the current strip has yet to compute
};

}  // namespace

class ChainRunner::Worker {
 public:
  Worker(const Plan& plan, const LoopSet& loops)
      : plan_(plan),
        loops_(loops),
        runners_(plan.kernels.size()),
        memory_(plan.buffers.size()),
        reads_(plan.buffers.size()) {}

  void start(const Chain& chain, const HostState& host, std::span<void* const> addresses) {
    host_ = &host;
    links_ = &chain.links;
    addresses_.assign(addresses.begin(), addresses.end());
    windows_.assign(chain.links.size(), {});
    for (const auto& runner : runners_) {
      if (runner) runner->begin_units();
    }
  }

  // From the last link back, each learns what the later ones need of it. Then they run in order.
  void run_strip(Range strip) {
    std::ranges::fill(reads_, Range{});
    windows_.back().missing = strip;
    for (std::size_t k = windows_.size() - 1; k > 0; --k) {
      (*links_)[k].add_reads(*host_, windows_[k].missing, reads_, footprint_);
      slide(windows_[k - 1], (*links_)[k - 1], (*links_)[k - 1].take_units(*host_, reads_));
    }
    for (std::size_t k = 0; k < windows_.size(); ++k) {
      if (windows_[k].missing.empty()) continue;
      compute((*links_)[k], windows_[k].missing, k + 1 < windows_.size());
    }
  }

 private:
  void slide(Window& window, const Link& link, Range needed) {
    window.missing = {};
    if (needed.empty()) return;
    // What is still needed moves to the start, once it is a small part of the window.
    constexpr std::int64_t slack = 3;
    const bool grows = needed.size() > window.capacity;
    if (grows) window.capacity = std::min(slack * needed.size(), link.units());
    Range kept{needed.begin, window.held.end};
    if (grows || needed.begin < window.held.begin || kept.empty()) kept.end = kept.begin;
    const std::int64_t shift = needed.begin - window.origin;
    if (kept.empty() || shift >= slack * kept.size() || shift + needed.size() > window.capacity) {
      for (const BufferId id : link.step().writes) {
        const std::int64_t bytes =
            link.entries_a_unit(*host_, id) * size_of(plan_.buffers[id].type);
        std::byte* start = memory_[id].reserve(window.capacity * bytes);
        if (!kept.empty()) std::memmove(start, start + shift * bytes, kept.size() * bytes);
        const std::uintptr_t zero = reinterpret_cast<std::uintptr_t>(start) - needed.begin * bytes;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): entry 0 lies before it, where no pointer may
        addresses_[id] = reinterpret_cast<void*>(zero);
      }
      window.origin = needed.begin;
    }
    window.missing = {kept.end, needed.end};
    window.held = {window.origin, std::max(kept.end, needed.end)};
  }

  void compute(const Link& link, Range units, bool keep_in_cache) {
    const std::size_t index = link.step().index;
    if (link.step().is_kernel) {
      if (!runners_[index]) {
        runners_[index] =
            std::make_unique<KernelRunner>(plan_.kernels[index], loops_, plan_.target);
      }
      return runners_[index]->run_units(*host_, addresses_, units.begin, units.end, keep_in_cache);
    }
    const Algorithm& algorithm = plan_.algorithms[index];
    const auto first_row = [&](BufferId id) {
      return static_cast<std::byte*>(addresses_[id]) +
             units.begin * link.elements_a_unit() * size_of(plan_.buffers[id].type);
    };
    const Rows rows{first_row(algorithm.source), first_row(algorithm.result),
                    plan_.buffers[algorithm.source].type, units.size(), link.elements_a_unit()};
    if (algorithm.kind == Algorithm::Kind::scan) return scan_each(rows, algorithm.combiner, alone_);
    sort_each(rows, scratch_, alone_);
  }

  const Plan& plan_;
  const LoopSet& loops_;
  std::vector<std::unique_ptr<KernelRunner>> runners_;  // of the kernels that it has met
  std::vector<Memory> memory_;                          // of each buffer's window
  std::vector<Range> reads_;                            // of each buffer
  Footprint footprint_;
  Scheduler alone_{1};
  Memory scratch_;

  const HostState* host_ = nullptr;
  const std::vector<Link>* links_ = nullptr;
  std::vector<void*> addresses_;
  std::vector<Window> windows_;  // of each link
};

ChainRunner::ChainRunner(const LoopSet& loops) : loops_(loops) {}

ChainRunner::~ChainRunner() = default;

void ChainRunner::run(const Chain& chain, const HostState& host, std::span<void* const> addresses,
                      Scheduler& scheduler) {
  while (workers_.size() < chain.threads) {
    workers_.push_back(std::make_unique<Worker>(host.plan(), loops_));
  }
  for (const auto& worker : workers_) worker->start(chain, host, addresses);
  const std::int64_t units = chain.links.back().units();
  const std::int64_t strips = divide_up(units, chain.strip);
  const std::int64_t tasks = tasks_a_thread * static_cast<std::int64_t>(chain.threads);
  try {
    scheduler.run(chain.threads, tasks, [&](std::size_t slot, std::int64_t task) {
      for (std::int64_t at = strips * task / tasks; at < strips * (task + 1) / tasks; ++at) {
        workers_[slot]->run_strip({at * chain.strip, std::min((at + 1) * chain.strip, units)});
      }
    });
  } catch (...) {
    workers_.clear();  // they hold partial results
    throw;
  }
}

}  // namespace perch::cpu
