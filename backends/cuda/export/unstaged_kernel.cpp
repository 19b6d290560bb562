#include "backends/cuda/export/unstaged_kernel.h"

#include <map>

namespace perch::cuda {
namespace {

std::int64_t in_whole_units(std::int64_t bytes) {
  return (bytes + staging_unit - 1) / staging_unit * staging_unit;
}

// The whole body has the loops of the part body, in the same order.
std::map<Register, std::int32_t> long_loops_of_whole(const Kernel& kernel) {
  std::map<Register, std::int32_t> loops;
  Register whole = no_register;
  for (Register at{}; at < std::ssize(kernel.gpu_body()); ++at) {
    if (kernel.gpu_body()[at].prim != Prim::loop_round) continue;
    while (kernel.body[++whole].prim != Prim::loop_round) continue;
    if (kernel.long_loops.contains(at)) loops[whole] = kernel.long_loops.at(at);
  }
  return loops;
}

// An element then stores all its channels, which `k_Out` has under the array's name.
void join_parts(const Plan& plan, Kernel& kernel) {
  kernel.long_loops = long_loops_of_whole(kernel);
  kernel.parts = 1;
  kernel.part_body.reset();
  std::map<std::int32_t, std::int32_t> array_of;
  for (const Store& store : kernel.stores) {
    Access& access = kernel.accesses[store.access];
    if (access.width == 0 || plan.fixed_size(access.offset) != access.channel) continue;
    const auto [array, is_new] = array_of.emplace(access.operand, kernel.wide_arrays.size());
    if (is_new) kernel.wide_arrays.push_back({access.operand, store.access});
    access.wide_array = array->second;
  }
}

}  // namespace

std::optional<Kernel> unstaged_kernel(const Plan& plan, const Kernel& kernel) {
  Kernel plain = kernel;
  for (Operand& operand : plain.operands) {
    if (operand.placement != Placement::shared) continue;
    plain.shared_bytes -= in_whole_units(plan.buffers[operand.buffer].fixed_bytes / operand.slices);
    operand.placement = Placement::global;
    operand.slices = 1;
  }
  for (Histogram& histogram : plain.histograms) {
    if (histogram.shared_offset < 0) continue;
    plain.shared_bytes -= in_whole_units(histogram.counters_bytes()) * histogram.copies;
    histogram.shared_offset = -1;
  }
  if (plain.shared_bytes == kernel.shared_bytes && kernel.parts == 1) return std::nullopt;
  if (kernel.parts > 1) join_parts(plan, plain);
  plain.launch.starts_early = false;
  return plain;
}

}  // namespace perch::cuda
