#include "backends/cuda/codegen/schedules/rows.h"

#include "backends/cuda/codegen/element/reduction_code.h"
#include "backends/cuda/codegen/schedules/entry.h"
#include "backends/cuda/codegen/schedules/teams.h"

namespace perch::cuda {
namespace {

// Each phase has the whole body, of which the compiler keeps what that phase needs, and takes the
// rest from the phases before.
void write_held_rows(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  open_round(out, names);
  for (std::int32_t phase = 0; phase < kernel.phases(); ++phase) {
    write_accumulation(out, names, phase);
    open_rows(out);
    write_team_merge(out, kernel, phase);
    out.line(
        "if (has_row && Team::member() == 0) {}_store_results(args, result + row, partials, {});",
        k, phase);
    if (kernel.uses_own_results()) {
      out.line("{}_take_results(ins[row], Team::from_lane(partials, 0), {});", k, phase);
    }
    out.close();
  }
  if (!kernel.stores.empty()) write_round_stores(out, names);
  out.close();
}

void write_long_rows(Writer& out, const KernelNames& names) {
  open_round(out, names);
  write_accumulation(out, names, 0);
  out.close();
  open_rows(out);
  write_team_merge(out, names.kernel, 0);
  out.lines(R"(
      if (!has_row || Team::member() > 0) continue;
      if (splits == 1) {}_store_results(args, result + row, partials);
      if (splits > 1) {} = partials;)",
            names.kernel.name, split_partials(names, "result + row", "split"));
  out.close();
}

void write_merging_entry(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  open_entry(out, kernel, "_finish");
  out.lines(R"(
    const i64 splits = {};
    const bool by_block = splits > {};
    const i64 result = by_block ? blockIdx.x : i64(blockIdx.x) * threads + threadIdx.x;
    if (result >= {}) return;
    {}_Partials partials;
    #pragma unroll 4
    for (int split = by_block ? threadIdx.x : 0; split < splits; split += by_block ? threads : 1) {{
      partials.merge({});
    }})",
            names.size(kernel.grid.at(GridSize::splits)), kernel.teams.most_thread_merges,
            names.size(kernel.result_count), kernel.name, split_partials(names, "result", "split"));
  out.open("if (by_block)");
  write_merge(out, kernel);
  out.close();
  out.line("if (!by_block || threadIdx.x == 0) {}_store_results(args, result, partials);",
           kernel.name);
  out.close();
}

}  // namespace

void write_rows_schedule(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  open_team_tasks(out, names);
  out.line("{}_Running running[rows];", kernel.name);
  kernel.teams.hold_rows ? write_held_rows(out, names) : write_long_rows(out, names);
  out.close();
  out.close();
  if (!kernel.teams.hold_rows) write_merging_entry(out, names);
}

GridFormula rows_scratch_bytes(const Kernel& kernel) {
  const GridFormula splits = launches_of(kernel).splits;
  const GridFormula partials = GridFormula::size(kernel.result_count) * splits;
  return where(splits > 1, partials * static_cast<std::int64_t>(partials_bytes(kernel)), 0);
}

}  // namespace perch::cuda
