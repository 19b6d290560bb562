#include "backends/cuda/codegen/schedules/rows.h"

#include "backends/cuda/codegen/element/element_code.h"
#include "backends/cuda/codegen/element/reduction_code.h"
#include "backends/cuda/codegen/schedules/entry.h"
#include "backends/cuda/codegen/schedules/teams.h"

namespace perch::cuda {
namespace {

enum class ShareForm : std::uint8_t { partial, extreme, mean, moments };

ShareForm form_of(const Kernel& kernel, const Accumulator& accumulator) {
  if (accumulator.combiner == Combiner::min || accumulator.combiner == Combiner::max)
    return ShareForm::extreme;
  if (accumulator.terms[0].mask != no_register) return ShareForm::partial;
  if (accumulator.combiner == Combiner::mean) return ShareForm::mean;
  // One shift for a whole row may cost an f64 result some digits, but not an f32 one.
  const bool shares_shift = accumulator.combiner == Combiner::moments &&
                            accumulator.type == Type::f32 && kernel.teams.threads > 1;
  return shares_shift ? ShareForm::moments : ShareForm::partial;
}

std::string share_type(const Kernel& kernel, std::size_t index) {
  constexpr std::string_view names[] = {"Partial", "Extreme", "Mean", "Moments"};
  const Accumulator& accumulator = kernel.accumulators[index];
  return fmt::format("perch_{}Share<{}>",
                     names[static_cast<std::size_t>(form_of(kernel, accumulator))],
                     combiner_type(accumulator));
}

std::vector<std::size_t> accumulators_in(const Kernel& kernel, std::int32_t phase) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < kernel.accumulators.size(); ++index) {
    if (kernel.accumulators[index].phase == phase) indices.push_back(index);
  }
  return indices;
}

void write_share_structs(Writer& out, const Kernel& kernel) {
  for (std::int32_t phase = 0; phase < kernel.phases(); ++phase) {
    out.open("struct __align__(8) {}_Shares{}", kernel.name, phase);
    for (const std::size_t index : accumulators_in(kernel, phase))
      out.line("{} a{};", share_type(kernel, index), index);
    out.open("{} void merge(const {}_Shares{}& other)", device_function, kernel.name, phase);
    for (const std::size_t index : accumulators_in(kernel, phase))
      out.line("a{0}.merge(other.a{0});", index);
    out.close();
    out.close(";");
  }
}

// Every thread of the team takes the row's first term for its shift.
void write_common_shifts(Writer& out, const KernelNames& names, std::int32_t phase) {
  const Kernel& kernel = names.kernel;
  for (const std::size_t index : accumulators_in(kernel, phase)) {
    if (form_of(kernel, kernel.accumulators[index]) != ShareForm::moments) continue;
    open_rows(out);
    out.line("{}_Position at = position_at(0);", kernel.name);
    out.line("at.flat += row * length;");
    if (kernel.uses_coordinates()) out.line("at.axis{} += row;", kernel.teams.vector_axis);
    for (const NamedArray& array : names.wide_reads()) {
      out.line("ins[row].{}[0] = {}[{}];", array.member, array.pointer, array.address);
    }
    out.line("running[row].a{0}.shift = {1}_body(args, at, ins[row]).term{0}_0;", index,
             kernel.name);
    out.line("running[row].a{}.started = true;", index);
    out.close();
  }
}

// Declares `partials` for `row`, the same in all threads of the team.
void write_shared_merge(Writer& out, const Kernel& kernel, std::int32_t phase) {
  std::vector<std::string> shares;
  bool follows_order = false;
  for (const std::size_t index : accumulators_in(kernel, phase)) {
    const Accumulator& accumulator = kernel.accumulators[index];
    shares.push_back(fmt::format("{}::of(running[row].a{})", share_type(kernel, index), index));
    follows_order = follows_order || (accumulator.combiner == Combiner::moments &&
                                      form_of(kernel, accumulator) == ShareForm::partial);
  }
  out.line("auto shares = Team::merge({}_Shares{}{{{}}}, exchange);", kernel.name, phase,
           join(shares, ", "));
  if (follows_order) out.line("shares = Team::from_lane(shares, 0);");
  out.line("{}_Partials partials;", kernel.name);
  for (const std::size_t index : accumulators_in(kernel, phase)) {
    out.line("partials.a{0} = shares.a{0}.partial(running[row].a{0}, length);", index);
  }
}

void write_own_results(Writer& out, const KernelNames& names, std::int32_t phase) {
  const Kernel& kernel = names.kernel;
  out.line("{}_take_results(ins[row], partials, {});", kernel.name, phase);
  // The way through a key and back would cost a short row more than its elements do.
  for (const std::size_t index : accumulators_in(kernel, phase)) {
    if (form_of(kernel, kernel.accumulators[index]) != ShareForm::extreme) continue;
    for (const Accumulator::Result& result : kernel.accumulators[index].results) {
      if (!result.unfinished)
        out.line("ins[row].{} = shares.a{}.all.best;", names.total(result.operand), index);
    }
  }
}

// Each phase has the whole body, of which the compiler keeps what that phase needs, and takes the
// rest from the phases before.
void write_held_rows(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  open_round(out, names);
  for (std::int32_t phase = 0; phase < kernel.phases(); ++phase) {
    write_common_shifts(out, names, phase);
    write_accumulation(out, names, phase);
    open_rows(out);
    write_shared_merge(out, kernel, phase);
    out.line(
        "if (has_row && Team::member() == 0) {}_store_results(args, result + row, partials, {});",
        k, phase);
    if (kernel.uses_own_results()) write_own_results(out, names, phase);
    out.close();
  }
  if (!kernel.stores.empty()) write_round_stores(out, names);
  out.close();
}

void write_long_rows(Writer& out, const KernelNames& names) {
  write_split_accumulation(out, names);
  open_rows(out);
  out.line("const auto partials = Team::merge(running[row].partials(), exchange);");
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
  out.lines(R"(
      __shared__ __align__(8) u8 exchange[threads / 32 * sizeof partials];
      if (by_block) partials = perch_Team<threads, 1>::merge(partials, exchange);)");
  out.line("if (!by_block || threadIdx.x == 0) {}_store_results(args, result, partials);",
           kernel.name);
  out.close();
}

}  // namespace

void write_rows_schedule(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  if (kernel.teams.hold_rows) write_share_structs(out, kernel);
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
