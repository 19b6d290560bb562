#include "planner/cost/launch.h"

#include <algorithm>

#include "planner/cost/arithmetic.h"
#include "planner/plan/costs.h"

namespace perch::planner {
namespace {

constexpr std::int32_t wide_load_bytes = 16;
constexpr double largest_block = 1024;

std::int32_t allowed_threads(double wanted, const Limits& limits) {
  return static_cast<std::int32_t>(
      std::min(static_cast<std::int64_t>(wanted), limits.threads_per_block));
}

// Doubles the vectors while more bytes in flight are wanted, the work on them stays short, and
// every SM still has tiles to work on.
Launch flat_launch(const Work& work, double threads, double thread_bytes, const Target& target) {
  const Costs& costs = *target.costs;
  Launch launch{.threads = allowed_threads(threads, target.limits),
                .vector_width = work.vector_width};
  // Where one element is a long job, short arrays need all the threads that they can get.
  while (launch.vector_width > 1 && work.loops &&
         launch.vector_width * work.operations > costs.thread_work &&
         work.count < costs.multiprocessors * launch.threads * launch.vector_width)
    launch.vector_width /= 2;
  // A very long body is bound by arithmetic, and only takes longer to compile for each copy.
  while (launch.vector_width > 1 && !work.loops &&
         launch.vector_width * work.operations > 2 * costs.thread_work)
    launch.vector_width /= 2;
  while (work.several_vectors && launch.vectors < costs.most_vectors) {
    const double elements = 2.0 * launch.vectors * launch.vector_width;
    if (elements * work.loaded_bytes > thread_bytes ||
        elements * work.per_element() > costs.thread_work ||
        elements * launch.threads * costs.multiprocessors > work.count) {
      break;
    }
    launch.vectors *= 2;
  }
  return launch;
}

Launch persistent(Launch launch, double blocks, std::int64_t shared_bytes, const Limits& limits) {
  launch.blocks_per_sm = static_cast<std::int32_t>(std::min(
      static_cast<std::int64_t>(blocks), resident_blocks(launch.threads, shared_bytes, limits)));
  return launch;
}

void add_body(Work& work, const Kernel& kernel, const Target& target) {
  const Program& body = kernel.usual_body();
  std::vector<double> times = executions(body);
  for (double& count : times) count /= kernel.usual_body_elements();
  for (std::size_t at = 0; at < times.size(); ++at) {
    const Instruction& instruction = body[at];
    if (instruction.prim == Prim::loop_round) {
      work.loops = true;
    } else if (instruction.prim == Prim::load) {
      work.lookups += times[at] * instruction_cost(instruction.prim, instruction.type, target);
    } else if (is_elementwise(instruction.prim)) {
      work.operations += times[at] * instruction_cost(instruction.prim, instruction.type, target);
    }
  }
}

}  // namespace

Work work_of(const Kernel& kernel, const Plan& plan, bool vectorize) {
  Work work{.count = kernel.typical_count,
            .bytes = kernel.typical_bytes,
            .static_shared_bytes = kernel.static_shared_bytes(),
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
    work.vector_width = wide_load_bytes / widest;
    work.loaded_bytes = loaded > 0 ? loaded : widest;
  }
  // Lookups of whole rows cost more than the data, and neighbouring threads share more of them
  // when they hold neighbouring elements.
  const bool reads_rows = std::any_of(kernel.operands.begin(), kernel.operands.end(),
                                      [](const Operand& operand) { return operand.row_width > 0; });
  // A fixed job that the GPU holds all at once, such as filling a table, gains nothing from wide
  // loads, and compiles sooner without them.
  const bool one_wave = !work.loops && plan.target.is_gpu && plan.fixed_size(kernel.count) &&
                        work.count <= plan.target.costs->multiprocessors *
                                          static_cast<double>(plan.target.limits.threads_per_sm);
  if (!vectorize || reads_rows || one_wave) work.vector_width = 1;
  work.several_vectors = !work.loops && !one_wave;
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

bool repays_staging(const Launch& launch, const Work& work, std::int64_t shared_bytes,
                    double ratio) {
  const double tile_bytes =
      work.bytes / std::max(work.count, 1.0) * static_cast<double>(launch.tile_length());
  return !work.counts && static_cast<double>(shared_bytes) * ratio <= tile_bytes;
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
        work.counts && costs.reduce_threads < largest_block && costs.reduce_blocks > 1 ? 2 : 1;
    return persistent(flat_launch(work, costs.reduce_threads * merged,
                                  costs.reduce_thread_bytes / merged, target),
                      costs.reduce_blocks / merged, 0, limits);
  }

  // A thread that computes for long has its loads in flight for less of its life, and so needs
  // more.
  const double factor =
      std::max(work.operations / costs.light_work, work.follows_rows ? costs.row_value_factor : 1);
  const Launch plain = flat_launch(work, costs.threads, costs.thread_bytes * factor, target);
  if (repays_staging(plain, work, shared_bytes, costs.staging_ratio)) return plain;
  const Launch staged = flat_launch(work, costs.staged_threads, costs.staged_thread_bytes, target);
  if (repays_staging(staged, work, shared_bytes, costs.staged_tile_ratio)) return staged;

  // Where few blocks fit, larger ones keep the SM as busy.
  const std::int64_t block_bytes = shared_bytes + work.static_shared_bytes;
  double threads = costs.staged_threads;
  if (static_cast<double>(resident_blocks(1, block_bytes, limits)) < costs.staged_blocks) {
    threads *= 2;
  }
  return persistent(flat_launch(work, threads, costs.staged_thread_bytes, target),
                    costs.staged_blocks, block_bytes, limits);
}

}  // namespace perch::planner
