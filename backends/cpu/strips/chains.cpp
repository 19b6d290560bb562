#include "backends/cpu/strips/chains.h"

#include <utility>

#include "backends/cpu/simd/memory.h"

namespace perch::cpu {
namespace {

// A few buffers of this length fit a core's own cache, and it repays starting each step again.
constexpr std::int64_t strip_elements = 1 << 15;
// Fewer than this would stay in the caches anyway.
constexpr std::int64_t least_strips = 16;
// What a strip needs of an earlier step is at most this share of one thread's part of it, as a
// thread computes that much again wherever it starts.
constexpr std::int64_t least_shares = 8;
constexpr double additions_an_element = 10;  // about, in two or more steps

// Whether only the steps after `writer`, up to `last`, need what it writes.
bool is_read_only_by(const Plan& plan, std::size_t writer, std::size_t last) {
  return std::ranges::all_of(plan.steps[writer].writes, [&](BufferId id) {
    const auto reads_it = [&](const Step& step) { return std::ranges::count(step.reads, id) > 0; };
    return plan.buffers[id].origin == Buffer::Origin::device &&
           std::ranges::none_of(std::span(plan.steps).subspan(last + 1), reads_it);
  });
}

bool writes_in_order(const Plan& plan, const Step& step) {
  if (!step.is_kernel) return true;
  const Kernel& kernel = plan.kernels[step.index];
  return std::ranges::all_of(
      kernel.stores, [&](const Store& store) { return kernel.accesses[store.access].width > 0; });
}

std::int64_t count_rows(const HostState& host, const Algorithm& algorithm) {
  const bool by_rows =
      algorithm.kind == Algorithm::Kind::scan || algorithm.kind == Algorithm::Kind::sort;
  return by_rows && algorithm.rows != no_size && host.size(algorithm.row_length) > 0
             ? host.size(algorithm.rows)
             : 0;
}

// It has no links if none would save time. A step with no units must run whole.
Chain chain_ending_at(const HostState& host, std::size_t last, std::span<const std::int64_t> units,
                      const Scheduler& scheduler) {
  const Plan& plan = host.plan();
  if (units[last] == 0) return {};
  std::vector<Link> links{Link(host, plan.steps[last], units[last])};
  const std::int64_t strip = divide_up(strip_elements, links[0].elements_a_unit());
  const std::int64_t strips = divide_up(units[last], strip);
  if (strips < least_strips) return {};
  const std::size_t threads = scheduler.threads_for(
      strips, additions_an_element * static_cast<double>(strips * strip_elements));

  // Two strips from the middle stand for all. Others may need more, which only costs time.
  std::vector<Range> reads[2];
  Range needed[2];
  Footprint footprint;
  for (const std::int64_t k : {0, 1}) {
    reads[k].resize(plan.buffers.size());
    needed[k] = {(strips / 2 + k) * strip, (strips / 2 + k + 1) * strip};
  }
  for (std::size_t step = last; step-- > 0;) {
    if (units[step] == 0 || !is_read_only_by(plan, step, last) ||
        !writes_in_order(plan, plan.steps[step])) {
      break;
    }
    const Link link(host, plan.steps[step], units[step]);
    for (const std::int64_t k : {0, 1}) {
      links.back().add_reads(host, needed[k], reads[k], footprint);
      needed[k] = link.take_units(host, reads[k]);
    }
    const bool moves_on = needed[0].begin <= needed[1].begin && needed[0].end <= needed[1].end;
    const std::int64_t longest = std::max(needed[0].size(), needed[1].size());
    // Strips that read the same units again, as the planes of a colour image do, would repeat work.
    const bool repeats = (needed[1].end - needed[0].end) * strips > 2 * link.units();
    if (!moves_on || repeats ||
        longest * least_shares * static_cast<std::int64_t>(threads) > link.units())
      break;
    links.push_back(link);
  }
  if (links.size() < 2) return {};
  return {{links.rbegin(), links.rend()}, strip, threads};
}

}  // namespace

Link::Link(const HostState& host, const Step& step, std::int64_t units)
    : step_(&step), units_(units) {
  if (step.is_kernel) {
    elements_a_unit_ = host.size(host.plan().kernels[step.index].count) / units;
  } else {
    elements_a_unit_ = host.size(host.plan().algorithms[step.index].row_length);
  }
}

std::int64_t Link::entries_a_unit(const HostState& host, BufferId written) const {
  return host.size(host.plan().buffers[written].count) / units_;
}

Range Link::take_units(const HostState& host, std::span<Range> reads) const {
  Range units;
  for (const BufferId id : step_->writes) {
    const Range read = std::exchange(reads[id], {});
    if (read.empty()) continue;
    const std::int64_t entries = entries_a_unit(host, id);
    units.include({read.begin / entries, divide_up(read.end, entries)});
  }
  if (elements_a_unit_ > 1 || units.empty()) return units;
  // Whole groups need no padding, and start on a cache line.
  constexpr std::int64_t group = group_length;
  return {units.begin / group * group, std::min(divide_up(units.end, group) * group, units_)};
}

void Link::add_reads(const HostState& host, Range units, std::span<Range> reads,
                     Footprint& footprint) const {
  const Range elements{units.begin * elements_a_unit_, units.end * elements_a_unit_};
  if (step_->is_kernel)
    return footprint.add(host.plan().kernels[step_->index], host, elements, reads);
  for (const BufferId id : step_->reads) reads[id].include(elements);
}

std::vector<Chain> find_chains(const HostState& host, const Scheduler& scheduler,
                               const std::function<std::int64_t(std::size_t)>& count_units) {
  const Plan& plan = host.plan();
  const auto is_long = [&](const Kernel& kernel) {
    return host.size(kernel.count) >= least_strips * strip_elements;
  };
  // A plan for a GPU is run only to check it.
  if (plan.target.is_gpu || plan.steps.size() < 2 || std::ranges::none_of(plan.kernels, is_long))
    return {};
  std::vector<std::int64_t> units(plan.steps.size());
  std::ranges::transform(plan.steps, units.begin(), [&](const Step& step) -> std::int64_t {
    if (step.setup) return 0;
    return step.is_kernel ? count_units(step.index) : count_rows(host, plan.algorithms[step.index]);
  });
  std::vector<Chain> chains;
  for (std::size_t end = units.size(); end > 1;) {
    Chain chain = chain_ending_at(host, end - 1, units, scheduler);
    end -= std::max<std::size_t>(chain.links.size(), 1);
    if (!chain.links.empty()) chains.push_back(std::move(chain));
  }
  return chains;
}

}  // namespace perch::cpu
