// Reductions along some axes. A team, which is a warp for `rows` and a thread for `columns`, works
// on one result. Where the results are too few to fill the GPU, each is split among several teams,
// and a second launch merges their partials in a fixed order.
#include <algorithm>

#include "backends/cuda/codegen/entry_code.h"
#include "backends/cuda/codegen/reduction_code.h"

namespace perch::cuda {
namespace {

constexpr std::int64_t least_elements_per_thread = 16;
// With more partials than this for a result, a whole block merges them.
constexpr std::int64_t most_merged_by_a_thread = 32;

struct Teams {
  std::int64_t threads;  // in each
  std::int64_t wanted;   // the same on every GPU, so that results are too
};

Teams teams_of(const Kernel& kernel) {
  return kernel.form == Kernel::Form::rows ? Teams{32, 1 << 16} : Teams{1, 1 << 18};
}

void write_splits(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const Teams teams = teams_of(kernel);
  std::vector<std::string> reduced{"i64(1)"};
  for (std::size_t axis = kernel.kept_axes; axis < kernel.extents.size(); ++axis) {
    reduced.push_back(names.size(kernel.extents[axis]));
  }
  out.line("const i64 results = ", names.size(kernel.result_count), ";");
  out.line("const i64 length = ", join(reduced, " * "), ";");
  out.line("const i64 splits = max(min(", teams.wanted, " / results, length / ",
           teams.threads * least_elements_per_thread, "), i64(1));");
  out.line("auto* const of_teams = reinterpret_cast<", kernel.name, "_Partials*>(", names.scratch(),
           ");");
}

// Coordinates of the axes [first, end) from their flat index.
void write_unravel(Writer& out, const KernelNames& names, std::size_t first, std::size_t end,
                   const std::string& flat) {
  if (!names.kernel.uses_coordinates() || first == end) return;
  const Type counter = unsigned_of_size(size_of(names.kernel.index_type));
  std::string rest = cat(counter, "(", flat, ")");
  for (std::size_t axis = end; axis-- > first + 1;) {
    const std::string extent = cat(counter, "(", names.size(names.kernel.extents[axis]), ")");
    out.line("at.axis", axis, " = ", rest, " % ", extent, ";");
    rest += " / " + extent;
  }
  out.line("at.axis", first, " = ", rest, ";");
}

void write_first_pass(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  const bool rows = kernel.form == Kernel::Form::rows;
  const Type index = kernel.index_type;
  open_entry(out, kernel, "");
  write_staging(out, names);
  write_splits(out, names);
  out.line("constexpr int team_size = ", teams_of(kernel).threads, ";");
  out.line("const int member = threadIdx.x % team_size;");
  out.line("const i64 first_team = (u64(blockIdx.x) * threads + threadIdx.x) / team_size;");
  out.open(
      "for (i64 team = first_team; team < results * splits; team += u64(gridDim.x) * (threads / "
      "team_size))");
  out.line("// Neighbouring teams read neighbouring memory.");
  out.line("const i64 result = ", rows ? "team / splits" : "splits == 1 ? team : team % results",
           ";");
  out.line("const i64 split = ", rows ? "team % splits" : "splits == 1 ? 0 : team / results", ";");
  out.line("const ", index, " step = splits * team_size;");
  out.line(k, "_Running running;");
  out.line(k, "_Position at;");
  write_unravel(out, names, 0, kernel.kept_axes, "result");
  out.line("#pragma unroll ", kernel.body.size() <= 64 ? 8 : 1);
  out.open("for (", index, " along = split * team_size + member; along < ", index,
           "(length); along += step)");
  out.line("at.flat = ", index, "(result * length) + along;");
  write_unravel(out, names, kernel.kept_axes, kernel.extents.size(), "along");
  out.line("running.add(", k, "_element(args, at), along);");
  out.close();
  out.line(k, "_Partials partials = running.partials();");
  if (rows) write_merge(out, kernel, "warp");
  out.line("if (member == 0 && splits == 1) ", k, "_store_results(args, result, partials);");
  out.line("if (member == 0 && splits > 1) of_teams[result * splits + split] = partials;");
  out.close();
  out.close();
}

void write_second_pass(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  open_entry(out, kernel, "_finish");
  write_splits(out, names);
  out.line("const bool by_block = splits > ", most_merged_by_a_thread, ";");
  out.line("const i64 result = by_block ? blockIdx.x : i64(blockIdx.x) * threads + threadIdx.x;");
  out.line("if (result >= results) return;");
  out.line(kernel.name, "_Partials partials;");
  out.line("#pragma unroll 4");
  out.open(
      "for (int split = by_block ? threadIdx.x : 0; split < splits; split += by_block ? threads : "
      "1)");
  out.line("partials.merge(of_teams[result * splits + split]);");
  out.close();
  out.open("if (by_block)");
  write_merge(out, kernel, "block");
  out.close();
  out.line("if (!by_block || threadIdx.x == 0) ", kernel.name,
           "_store_results(args, result, partials);");
  out.close();
}

}  // namespace

void write_axis_entries(Writer& out, const KernelNames& names) {
  write_first_pass(out, names);
  write_second_pass(out, names);
}

Geometry axis_geometry(const Kernel& kernel, const HostState& host) {
  // Blocks that stage tables must last long enough to repay that.
  const std::int64_t most_blocks = kernel.shared_bytes > 4096 ? 1 << 10 : 1 << 30;
  const std::int64_t results = host.size(kernel.result_count);
  if (results == 0) return {};
  const Teams teams = teams_of(kernel);
  const std::int64_t length = host.size(kernel.count) / results;
  const std::int64_t splits = std::max<std::int64_t>(
      std::min(teams.wanted / results, length / (teams.threads * least_elements_per_thread)), 1);
  const std::int64_t blocks = divide_up(results * splits * teams.threads, kernel.launch.threads);
  Geometry grid{.blocks = static_cast<unsigned>(std::min(blocks, most_blocks))};
  if (splits > 1) {
    grid.finish_blocks = static_cast<unsigned>(
        splits > most_merged_by_a_thread ? results : divide_up(results, kernel.launch.threads));
    grid.scratch_bytes = results * splits * partials_bytes(kernel);
  }
  return grid;
}

}  // namespace perch::cuda
