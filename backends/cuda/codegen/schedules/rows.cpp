#include "backends/cuda/codegen/schedules/rows.h"

#include "backends/cuda/codegen/element/reduction_code.h"
#include "backends/cuda/codegen/schedules/entry.h"

namespace perch::cuda {
namespace {

// The formula of `launches_of`, as the text may not depend on the shapes of a run.
void write_splits(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  std::vector<std::string> reduced{"i64(1)"};
  for (std::size_t axis = kernel.kept_axes; axis < kernel.extents.size(); ++axis) {
    reduced.push_back(names.size(kernel.extents[axis]));
  }
  out.lines(R"(
      const i64 results = {};
      const i64 length = {};
      const i64 splits = max(min({} / results, length / {}), i64(1));
      auto* const of_teams = reinterpret_cast<{}_Partials*>({});)",
            names.size(kernel.result_count), join(reduced, " * "), kernel.split.wanted_teams,
            kernel.split.team_threads * kernel.split.least_thread_elements, kernel.name,
            names.scratch());
}

// Coordinates of the axes [first, end) from their flat index.
void write_unravel(Writer& out, const KernelNames& names, std::size_t first, std::size_t end,
                   std::string_view flat) {
  if (!names.kernel.uses_coordinates() || first == end) return;
  std::string rest = fmt::format("{}({})", names.counter_type(), flat);
  for (std::size_t axis = end; axis-- > first + 1;) {
    out.line("at.axis{} = {} % {};", axis, rest, names.extent(axis));
    rest += " / " + names.extent(axis);
  }
  out.line("at.axis{} = {};", first, rest);
}

void write_reducing_entry(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  const bool by_warp = kernel.split.team_threads > 1;
  open_entry(out, kernel);
  write_staging(out, names);
  write_splits(out, names);
  out.lines(R"(
      constexpr int team_size = {};
      const int member = threadIdx.x % team_size;
      const i64 first_team = (u64(blockIdx.x) * threads + threadIdx.x) / team_size;)",
            kernel.split.team_threads);
  out.open(
      "for (i64 team = first_team; team < results * splits; "
      "team += u64(gridDim.x) * (threads / team_size))");
  out.line("// Neighbouring teams read neighbouring memory.");
  if (by_warp) {
    out.line("const i64 result = team / splits;");
    out.line("const i64 split = team % splits;");
  } else {
    out.line("const i64 result = splits == 1 ? team : team % results;");
    out.line("const i64 split = splits == 1 ? 0 : team / results;");
  }
  out.lines(R"(
      const {1} step = splits * team_size;
      {0}_Running running;
      {0}_Position at;)",
            k, kernel.index_type);
  write_unravel(out, names, 0, kernel.kept_axes, "result");
  out.line("#pragma unroll {}", kernel.launch.unrolled);
  out.open("for ({0} along = split * team_size + member; along < {0}(length); along += step)",
           kernel.index_type);
  out.line("at.flat = {}(result * length) + along;", kernel.index_type);
  write_unravel(out, names, kernel.kept_axes, kernel.extents.size(), "along");
  out.line("running.add({}_element(args, at), along);", k);
  out.close();
  out.line("{}_Partials partials = running.partials();", k);
  if (by_warp) write_merge(out, kernel, "warp");
  out.line("if (member == 0 && splits == 1) {}_store_results(args, result, partials);", k);
  out.line("if (member == 0 && splits > 1) of_teams[result * splits + split] = partials;");
  out.close();
  out.close();
}

void write_merging_entry(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  open_entry(out, kernel, "_finish");
  write_splits(out, names);
  out.lines(R"(
    const bool by_block = splits > {};
    const i64 result = by_block ? blockIdx.x : i64(blockIdx.x) * threads + threadIdx.x;
    if (result >= results) return;
    {}_Partials partials;
    #pragma unroll 4
    for (int split = by_block ? threadIdx.x : 0; split < splits; split += by_block ? threads : 1) {{
      partials.merge(of_teams[result * splits + split]);
    }})",
            kernel.split.most_thread_merges, kernel.name);
  out.open("if (by_block)");
  write_merge(out, kernel, "block");
  out.close();
  out.line("if (!by_block || threadIdx.x == 0) {}_store_results(args, result, partials);",
           kernel.name);
  out.close();
}

}  // namespace

void write_rows_schedule(Writer& out, const KernelNames& names) {
  write_reducing_entry(out, names);
  write_merging_entry(out, names);
}

GridFormula rows_scratch_bytes(const Kernel& kernel) {
  const GridFormula splits = launches_of(kernel).splits;
  const GridFormula partials = GridFormula::size(kernel.result_count) * splits;
  return where(splits > 1, partials * static_cast<std::int64_t>(partials_bytes(kernel)), 0);
}

}  // namespace perch::cuda
