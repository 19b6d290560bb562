#include "backends/cuda/codegen/schedules/entry.h"

#include "planner/plan/names.h"

namespace perch::cuda {

void open_entry(Writer& out, const Kernel& kernel, std::string_view suffix) {
  const Launch& launch = kernel.launch;
  out.line(R"(extern "C" __global__ void __launch_bounds__({}{}))", launch.threads,
           launch.all_resident ? fmt::format(", {}", launch.blocks_per_sm) : "");
  out.open("{0}{1}(const __grid_constant__ {0}_Args args)", kernel.name, suffix);
  out.line("constexpr int threads = {};", launch.threads);
}

void write_staging(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  for (std::int32_t index = 0; index < std::ssize(kernel.operands); ++index) {
    const Operand& operand = kernel.operands[index];
    if (operand.placement != Placement::shared) continue;
    const std::int64_t entries = names.plan.staged_entries(operand);
    out.line("perch_stage<threads, {}>({}, {}{});", entries, operand.offset, names.pointer(index),
             operand.slices > 1 ? " + part" + times(entries) : "");
  }
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    const Histogram& histogram = kernel.histograms[index];
    if (histogram.shared_offset < 0) continue;
    if (!histogram.values.empty()) {
      out.line("const {0}<{1}, {2}, {3}> bins{4}({5});",
               histogram.combiner == Combiner::sum ? "perch_BinSums" : "perch_BinMaxima",
               histogram.type, histogram.bins, histogram.copies, index, histogram.shared_offset);
      continue;
    }
    out.lines(R"(
        u32* const counts{0} = reinterpret_cast<u32*>(perch_shared + {1});
        const u32 own_counts{0} = perch_address_of(counts{0} + threadIdx.x % {2});
        #pragma unroll 1
        for (int at = threadIdx.x; at < {3}; at += threads) counts{0}[at] = 0;)",
              index, histogram.shared_offset, histogram.copies,
              (histogram.bins + 1) * histogram.copies);
  }
  if (kernel.shared_bytes > 0) out.line("__syncthreads();");
}

void write_grid_sizes(Writer& out, const KernelNames& names, Type type) {
  for (const auto& [name, size] : names.kernel.grid) {
    out.line("[[maybe_unused]] const {} {} = {};", type, name_of(name), names.size(size));
  }
}

void write_exchange(Writer& out, const Kernel& kernel) {
  const std::int64_t bytes = kernel.launch.exchange_bytes;
  if (bytes == 0) return out.line("[[maybe_unused]] void* const exchange = nullptr;");
  out.line("__shared__ __align__(16) u8 exchange[{}];", bytes);
}

}  // namespace perch::cuda
