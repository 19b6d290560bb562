#include "backends/cpu/cpu_executor.h"

#include <algorithm>
#include <map>
#include <utility>

#include "backends/common/callback_call.h"
#include "backends/common/stamp.h"
#include "backends/cpu/host_twins.h"
#include "backends/cpu/kernel_runner.h"
#include "backends/cpu/run/algorithms.h"
#include "backends/cpu/run/compact.h"
#include "backends/cpu/series/series_runner.h"
#include "backends/cpu/strips/chain_runner.h"
#include "backends/cpu/unfuse.h"

namespace perch::cpu {
namespace {

std::unique_ptr<KernelRunner> make_runner(const Kernel& kernel, const Target& target) {
  return std::make_unique<KernelRunner>(kernel, *available_loop_sets().back(), target);
}

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(std::shared_ptr<const Plan> plan, int threads)
      : plan_(std::move(plan)),
        scheduler_(threads),
        addresses_(plan_->buffers.size()),
        memory_(plan_->buffers.size()),
        versions_(plan_->buffers.size()),
        stamps_(plan_->steps.size()) {
    for (const Kernel& kernel : plan_->kernels) {
      const bool carries = !kernel.carried.empty();
      if (carries) {
        series_runners_.try_emplace(runners_.size(), kernel, *available_loop_sets().back(),
                                    plan_->target);
      }
      runners_.push_back(carries ? nullptr : make_runner(kernel, plan_->target));
    }
    for (const Algorithm& algorithm : plan_->algorithms) {
      if (!algorithm.native) continue;
      callbacks_.try_emplace(&algorithm, *plan_, algorithm, perch::Memory::host);
    }
  }

  void run(HostState& host, std::span<void* const> ports, CUstream_st*) override {
    for (std::size_t id = 0; id < addresses_.size(); ++id) {
      const Buffer& buffer = plan_->buffers[id];
      if (buffer.origin == Buffer::Origin::input || buffer.origin == Buffer::Origin::output) {
        addresses_[id] = ports[buffer.index];
      }
    }
    run_steps(host, false);
  }

  void update(HostState& host, CUstream_st*) override { run_steps(host, true); }

 private:
  void run_steps(HostState& host, bool only_setup) {
    for (BufferId id{}; id < std::ssize(addresses_); ++id) {
      if (plan_->buffers[id].on_host()) addresses_[id] = const_cast<void*>(host.data(id));
    }
    for (std::size_t index = 0; index < stamps_.size(); ++index) {
      const Step& step = plan_->steps[index];
      if (step.setup) {
        stamps_[index].remake_if_stale(stamp_of(step, host), [&] { run_step(step, host); });
      } else if (!only_setup) {
        index += run_from(step, host) - 1;
      }
    }
  }

  // Runs that step, or the chain that starts with it, and says how many steps that was.
  std::size_t run_from(const Step& step, HostState& host) {
    chains_stamp_.remake_if_stale(stamp_of({}, host), [&] {
      chains_ = find_chains(host, scheduler_, [&](std::size_t kernel) {
        return runners_[kernel] ? runners_[kernel]->count_units(host, addresses_) : 0;
      });
    });
    const auto chain = std::ranges::find(
        chains_, &step, [](const Chain& each) { return &each.links.front().step(); });
    if (chain == chains_.end() || overwrites_an_input(chain->links.back().step())) {
      run_step(step, host);
      return 1;
    }
    for (const BufferId id : chain->links.back().step().writes) prepare_to_write(id, host);
    chain_runner_.run(*chain, host, addresses_, scheduler_);
    return chain->links.size();
  }

  // The steps before it must then have read all that they need.
  [[nodiscard]] bool overwrites_an_input(const Step& step) const {
    return std::ranges::any_of(
        std::span(plan_->ports).first(plan_->input_count), [&](const Port& input) {
          return std::ranges::any_of(
              step.writes, [&](BufferId id) { return addresses_[id] == addresses_[input.buffer]; });
        });
  }

  [[nodiscard]] Stamp stamp_of(const Step& step, const HostState& host) const {
    return {host.sizes_version(), step.reads, [&](BufferId id) {
              return plan_->buffers[id].on_host() ? host.version(id) : versions_[id];
            }};
  }

  void run_step(const Step& step, HostState& host) {
    for (const BufferId id : step.writes) prepare_to_write(id, host);
    if (!step.is_kernel) return run_algorithm(plan_->algorithms[step.index], host);
    if (!runners_[step.index]) {
      return series_runners_.at(step.index).run(host, addresses_, scheduler_);
    }
    try {
      runners_[step.index]->run(host, addresses_, scheduler_);
    } catch (...) {
      // It holds partial results.
      runners_[step.index] = make_runner(plan_->kernels[step.index], plan_->target);
      throw;
    }
  }

  void prepare_to_write(BufferId id, const HostState& host) {
    const Buffer& buffer = plan_->buffers[id];
    ++versions_[id];
    if (buffer.origin != Buffer::Origin::device) return;
    // A search reads the first entry of an empty result of compress, and then ignores it.
    const std::int64_t count = std::max<std::int64_t>(host.size(buffer.count), 1);
    addresses_[id] = memory_[id].reserve(count * size_of(buffer.type));
  }

  void run_algorithm(const Algorithm& algorithm, HostState& host) {
    const Rows rows{addresses_[algorithm.source], addresses_[algorithm.result],
                    plan_->buffers[algorithm.source].type,
                    algorithm.rows == no_size ? 1 : host.size(algorithm.rows),
                    host.size(algorithm.row_length)};
    switch (algorithm.kind) {
      case Algorithm::Kind::scan: return scan_each(rows, algorithm.combiner, scheduler_);
      case Algorithm::Kind::sort: return sort_each(rows, scratch_, scheduler_);
      case Algorithm::Kind::select:
        return select_each(rows, static_cast<const std::int64_t*>(addresses_[algorithm.picks]),
                           host.size(plan_->buffers[algorithm.result].count), scheduler_);
      case Algorithm::Kind::top:
        return top_of_each(rows, host.size(plan_->buffers[algorithm.result].count), scheduler_);
      case Algorithm::Kind::callback:
        return callbacks_.at(&algorithm).run(host, addresses_, nullptr);
      case Algorithm::Kind::compress:
        const auto* mask = static_cast<const std::uint8_t*>(addresses_[algorithm.picks]);
        host.set_length(algorithm.result,
                        compact(rows.result, rows.source, mask, size_of(rows.type), rows.length));
    }
  }

  std::shared_ptr<const Plan> plan_;
  Scheduler scheduler_;
  std::vector<std::unique_ptr<KernelRunner>> runners_;  // null for a kernel that carries values
  std::map<std::size_t, SeriesRunner> series_runners_;
  std::map<const Algorithm*, CallbackCall> callbacks_;
  std::vector<void*> addresses_;
  std::vector<Memory> memory_;
  Memory scratch_;
  std::vector<std::uint64_t> versions_;  // of the buffers that steps write
  std::vector<Stamp> stamps_;            // what each setup step last read
  std::vector<Chain> chains_;
  Stamp chains_stamp_;
  ChainRunner chain_runner_{*available_loop_sets().back()};
};

}  // namespace

std::unique_ptr<Executor> make_executor(std::shared_ptr<const Plan> plan, int threads) {
  require_host_twins(*plan);
  return std::make_unique<CpuExecutor>(unfuse(std::move(plan)), threads);
}

}  // namespace perch::cpu
