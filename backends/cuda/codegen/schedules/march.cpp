#include "backends/cuda/codegen/schedules/march.h"

#include "backends/cuda/codegen/schedules/teams.h"

namespace perch::cuda {
namespace {

void write_totals_entry(Writer& out, const KernelNames& names) {
  open_team_tasks(out, names, "_totals");
  out.line("{}_Running running[rows];", names.kernel.name);
  write_split_accumulation(out, names);
  open_rows(out);
  out.line("const auto partials = Team::merge(running[row].partials(), exchange);");
  out.line("if (has_row && Team::member() == 0) {} = partials;",
           split_partials(names, "result + row", "split"));
  out.close();
  out.close();
  out.close();
}

void write_earlier_splits(Writer& out, const KernelNames& names) {
  out.open("if (split > 0)");
  open_rows(out);
  out.lines(R"(
      #pragma unroll 4
      for (Index earlier = Team::member(); earlier < split; earlier += {}) carried[row].merge({});
      carried[row] = Team::merge(carried[row], exchange);)",
            names.kernel.teams.threads, split_partials(names, "result + row", "earlier"));
  out.close();
  out.close();
}

// Leaves in `totals` what comes before each of the thread's vectors.
void write_round_totals(Writer& out, const KernelNames& names) {
  const std::string& k = names.kernel.name;
  out.line("{}_Partials totals[vectors][rows], of_warp[rows];", k);
  open_vectors(out, names);
  out.line("{}_Running running[rows];", k);
  open_elements(out, names);
  out.line("const {0}_Out out = {0}_body(args, at, in);", k);
  out.line("if (inside) running[row].add(out, along);");
  out.close();
  open_rows(out);
  out.line("totals[vector][row] = Team::scan_lanes(running[row].partials(), of_warp[row]);");
  out.close();
  out.close();
  open_rows(out);
  out.lines(R"(
      const {0}_Partials before = Team::scan_warps(of_warp[row], carried[row], exchange);
      #pragma unroll
      for (int vector = 0; vector < vectors; ++vector) totals[vector][row].merge(before);)",
            k);
  out.close();
}

}  // namespace

void write_march_schedule(Writer& out, const KernelNames& names) {
  const bool may_split = !names.kernel.teams.hold_rows;
  if (may_split) write_totals_entry(out, names);
  open_team_tasks(out, names);
  out.line("{}_Partials carried[rows];", names.kernel.name);
  if (may_split) write_earlier_splits(out, names);
  open_round(out, names);
  write_round_totals(out, names);
  write_round_stores(out, names, [&] {
    out.lines(R"(
        {0}_Running own;
        own.add({0}_body(args, at, in), along);
        totals[vector][row].merge(own.partials());
        {0}_take_results(in, totals[vector][row]);)",
              names.kernel.name);
  });
  out.close();
  out.close();
  out.close();
}

}  // namespace perch::cuda
