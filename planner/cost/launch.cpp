#include "planner/cost/launch.h"

#include <algorithm>

#include "planner/cost/tabulation_cost.h"
#include "planner/plan/costs.h"

namespace perch::planner {
namespace {

constexpr std::int32_t wide_load_bytes = 16;
constexpr std::int32_t most_chunks = 8;
// A thread that computes for longer than this has its loads in flight for less of its life, and so
// needs more of them. In additions for each element.
constexpr double light_work = 16;
// A staged kernel whose tile is this many times its tables needs no persistent grid.
constexpr double repaying_tile = 4;

// Left alone, the compiler may take so many registers that a persistent grid runs in two waves. A
// kernel with no more than this work and these accumulators can do with this many, without spills.
constexpr double frugal_work = 128;
constexpr std::size_t frugal_accumulators = 6;
constexpr std::int64_t frugal_registers = 64;
// Elements that a reduction writes out side by side. More only take registers.
constexpr std::int32_t most_accumulated = 16;
// What a lookup adds to a thread's work, with its address, in additions.
constexpr double lookup_work = 6;

double element_work(const Work& work) { return work.operations + work.lookups * lookup_work; }

std::int32_t allowed_threads(double wanted, const Limits& limits) {
  return static_cast<std::int32_t>(
      std::min(static_cast<std::int64_t>(wanted), limits.threads_per_block));
}

// Doubles the chunks while more bytes in flight are wanted, the work on them stays short, and
// every SM still has tiles to work on.
Launch flat_launch(const Work& work, double threads, double thread_bytes, const Target& target) {
  const Costs& costs = *target.costs;
  Launch launch{.threads = allowed_threads(threads, target.limits), .lanes = work.lanes};
  // Where one element is a long job, short arrays need all the threads that they can get.
  while (launch.lanes > 1 && work.loops && launch.lanes * work.operations > costs.thread_work &&
         work.count < costs.multiprocessors * launch.threads * launch.lanes)
    launch.lanes /= 2;
  while (work.may_chunk && launch.chunks < most_chunks) {
    const double elements = 2.0 * launch.chunks * launch.lanes;
    if (elements * work.loaded_bytes > thread_bytes ||
        elements * element_work(work) > costs.thread_work ||
        elements * launch.threads * costs.multiprocessors > work.count) {
      break;
    }
    launch.chunks *= 2;
  }
  return launch;
}

Launch persistent(Launch launch, double blocks, std::int64_t shared_bytes, const Limits& limits) {
  launch.blocks_per_sm = static_cast<std::int32_t>(std::min(
      static_cast<std::int64_t>(blocks), resident_blocks(launch.threads, shared_bytes, limits)));
  return launch;
}

// Whether one tile moves `ratio` times what its block stages.
bool repays(const Launch& launch, const Work& work, std::int64_t shared_bytes, double ratio) {
  const double tile_bytes =
      work.bytes / std::max(work.count, 1.0) * launch.threads * launch.lanes * launch.chunks;
  return !work.counts && static_cast<double>(shared_bytes) * ratio <= tile_bytes;
}

void add_body(Work& work, const Kernel& kernel, const Target& target) {
  double rounds = 1;
  for (const Instruction& instruction : kernel.body) {
    if (instruction.prim == Prim::fold_state) {
      rounds = static_cast<double>(instruction.immediate);
      work.loops = true;
    } else if (instruction.prim == Prim::fold) {
      rounds = 1;
    } else if (instruction.prim == Prim::load) {
      work.lookups += rounds;
    } else if (is_elementwise(instruction.prim)) {
      work.operations += rounds * instruction_cost(instruction.prim, instruction.type, target);
    }
  }
}

}  // namespace

Work work_of(const Kernel& kernel, const Plan& plan, bool vectorize) {
  Work work{.count = kernel.typical_count,
            .bytes = kernel.typical_bytes,
            .flat = kernel.form == Kernel::Form::flat,
            .accumulates = !kernel.accumulators.empty(),
            .counts = !kernel.histograms.empty()};
  add_body(work, kernel, plan.target);

  std::int32_t widest = 0;
  double loaded = 0;
  for (const Access& access : kernel.accesses) {
    if (access.width == 0) continue;
    const Operand& operand = kernel.operands[access.operand];
    const auto size = static_cast<std::int32_t>(size_of(plan.buffers[operand.buffer].type));
    widest = std::max(widest, size);
    if (!operand.written) loaded += size;
  }
  if (widest > 0) {
    work.lanes = wide_load_bytes / widest;
    work.loaded_bytes = loaded > 0 ? loaded : widest;
  }
  // Lookups of whole rows are dearer than the data, and neighbouring threads share more of them
  // when they hold neighbouring elements.
  const bool reads_rows = std::any_of(kernel.operands.begin(), kernel.operands.end(),
                                      [](const Operand& operand) { return operand.row_width > 0; });
  // A fixed job that the GPU holds all at once, such as filling a table, gains nothing from wide
  // loads, and compiles sooner without them.
  const bool one_wave = !work.loops && plan.target.is_gpu && plan.fixed_size(kernel.count) &&
                        work.count <= plan.target.costs->multiprocessors *
                                          static_cast<double>(plan.target.limits.threads_per_sm);
  if (!vectorize || reads_rows || one_wave) work.lanes = 1;
  work.may_chunk = !work.loops && !one_wave;
  work.follows_rows =
      std::any_of(kernel.operands.begin(), kernel.operands.end(), [](const Operand& operand) {
        return operand.placed && operand.pattern == Pattern::warp_uniform;
      });
  return work;
}

std::int64_t resident_blocks(std::int64_t threads, std::int64_t shared_bytes,
                             const Limits& limits) {
  std::int64_t blocks = std::min(limits.blocks_per_sm, limits.threads_per_sm / threads);
  if (shared_bytes > 0) {
    blocks = std::min(blocks,
                      limits.shared_bytes_per_sm / (shared_bytes + limits.shared_reserved_bytes));
  }
  return std::max<std::int64_t>(blocks, 1);
}

Launch choose_launch(const Work& work, std::int64_t shared_bytes, const Target& target) {
  const Costs& costs = *target.costs;
  const Limits& limits = target.limits;
  if (!work.flat) {
    return persistent({.threads = allowed_threads(costs.axis_threads, limits)},
                      static_cast<double>(limits.blocks_per_sm), 0, limits);
  }
  if (work.accumulates) {
    // Each block clears and adds up its own counters, so a histogram is better off with fewer.
    const double merged =
        work.counts && costs.reduce_threads < 1024 && costs.reduce_blocks > 1 ? 2 : 1;
    return persistent(flat_launch(work, costs.reduce_threads * merged,
                                  costs.reduce_thread_bytes / merged, target),
                      costs.reduce_blocks / merged, 0, limits);
  }

  const Launch plain = flat_launch(
      work, costs.threads,
      costs.thread_bytes * std::max(work.operations / light_work, work.follows_rows ? 2.0 : 1.0),
      target);
  if (repays(plain, work, shared_bytes, costs.staging_ratio)) return plain;
  const Launch staged = flat_launch(work, costs.staged_threads, costs.staged_thread_bytes, target);
  if (repays(staged, work, shared_bytes, repaying_tile)) return staged;

  // Where few blocks fit, larger ones keep the SM as busy.
  const std::int64_t block_bytes = shared_bytes + work.static_shared_bytes();
  double threads = costs.staged_threads;
  if (static_cast<double>(resident_blocks(1, block_bytes, limits)) < costs.staged_blocks) {
    threads *= 2;
  }
  return persistent(flat_launch(work, threads, costs.staged_thread_bytes, target),
                    costs.staged_blocks, block_bytes, limits);
}

Launch final_launch(const Kernel& kernel, const Work& work, const Target& target) {
  Launch launch = choose_launch(work, kernel.shared_bytes, target);
  if (kernel.parts > 1) {
    // With one element a thread, a warp's stores of one channel touch the fewest sectors.
    launch = {launch.threads, 1, std::min(launch.lanes * launch.chunks, most_chunks),
              std::max(launch.blocks_per_sm, 1)};
  } else if (kernel.shared_bytes > 0 && launch.blocks_per_sm == 0 &&
             repays(launch, work, kernel.shared_bytes, 2 * target.costs->staging_ratio)) {
    launch.threads /= 2;  // staging ends in a barrier, at which a smaller block waits less
  }
  const double chunk_work = launch.lanes * element_work(work) / kernel.parts;
  launch.unrolled = launch.chunks;
  while (launch.unrolled > 1 &&
         (launch.unrolled * chunk_work > target.costs->unrolled ||
          (work.accumulates && launch.unrolled * launch.lanes > most_accumulated))) {
    launch.unrolled /= 2;
  }
  launch.all_resident =
      work.flat && launch.blocks_per_sm > 1 && element_work(work) <= frugal_work &&
      kernel.accumulators.size() <= frugal_accumulators &&
      frugal_registers * launch.threads * launch.blocks_per_sm <= target.limits.registers_per_sm;
  return launch;
}

}  // namespace perch::planner
