#include "backends/cuda/codegen/schedules/series.h"

#include <algorithm>

#include "backends/cuda/codegen/element/statements.h"
#include "backends/cuda/codegen/schedules/entry.h"
#include "backends/cuda/codegen/schedules/teams.h"

namespace perch::cuda {
namespace {

void write_own_series(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  out.lines(R"(
      const Index wanted = task * threads + threadIdx.x;
      // A spare thread helps to move its warp's tiles, and has no rounds.
      const bool has_series = wanted < results * splits;
      const Index own = has_series ? wanted : 0;
      const Index result = own {};
      const Index split = own {};
      const Index first = split * segment;
      const Index count = has_series ? min(segment, length - first) : 0;
      {}_Position start;)",
            kernel.teams.across ? "% results" : "/ splits",
            kernel.teams.across ? "/ results" : "% splits", kernel.name);
  write_unravel(out, names, "start", 0, kernel.kept_axes, "result");
  out.open("const auto position_at = [&](Index along)");
  out.line("{}_Position at = start;", kernel.name);
  out.line("at.flat = result * length + along;");
  write_unravel(out, names, "at", kernel.kept_axes, kernel.extents.size(), "along");
  out.line("return at;");
  out.close(";");
}

void write_tiles(Writer& out, const KernelNames& names) {
  std::int64_t offset = 0;
  for (const auto* arrays : {&names.wide_reads(), &names.wide_writes()}) {
    for (const NamedArray& array : *arrays) {
      const auto bytes = static_cast<std::int64_t>(size_of(array.type));
      const std::int64_t pitch = padded_side(names.kernel.launch.vectors, bytes);
      out.lines(R"(
          const auto {0}_at = [&](const {1}_Position& at) {{ return Index({2}); }};
          perch_SeriesTile<{3}, Index, rounds, {4}, {5}> {0}{{
              reinterpret_cast<{3}*>(exchange + {6}), {0}_at(position_at(first)),
              {0}_at(position_at(1)) - {0}_at(position_at(0)), {{}}}};)",
                array.member, names.kernel.name, array.address, stored_type(array.type), pitch,
                array.route == WideArray::Route::crossed, offset);
      offset += names.kernel.launch.threads * pitch * bytes;
    }
  }
}

void write_carried(Writer& out, const Kernel& kernel, std::string_view source) {
  for (std::size_t at = 0; at < kernel.carried.size(); ++at) {
    out.line("in.carried{0} = out.{1}{0};", at, source);
  }
}

void write_starts(Writer& out, const KernelNames& names) {
  out.line("{}_In in = {{}};", names.kernel.name);
  out.open("if (const {}_Position at = position_at(first); has_series)", names.kernel.name);
  for (const NamedArray& array : names.wide_reads()) {
    out.line("in.{}[0] = {}[{}];", array.member, array.pointer, array.address);
  }
  out.line("const {0}_Out out = {0}_body(args, at, in);", names.kernel.name);
  write_carried(out, names.kernel, "start");
  out.close();
}

void write_round(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  out.line("const {}_Position at = position_at(first + done + round);", kernel.name);
  for (const NamedArray& array : names.wide_reads()) {
    out.line("in.{0}[0] = {0}.own(round);", array.member);
  }
  out.line("const {0}_Out out = {0}_body(args, at, in);", kernel.name);
  write_carried(out, kernel, "next");
  for (const NamedArray& array : names.wide_writes()) {
    out.line("{0}.own(round) = out.{0}[0];", array.member);
  }
  for (const Store& store : kernel.stores) {
    const Access& access = kernel.accesses[store.access];
    if (store.per_row || access.wide_array >= 0) continue;
    out.line("{} = out.store{};", names.element(access.operand, names.address(access)),
             store.access);
  }
}

void write_rounds(Writer& out, const KernelNames& names) {
  for (const NamedArray& array : names.wide_reads()) {
    out.line("{}.fetch({}, 0, count);", array.member, array.pointer);
  }
  out.line("#pragma unroll 1");
  out.open("for (Index done = 0; done < segment; done += rounds)");
  out.line("const Index left = count - done;");
  for (const NamedArray& array : names.wide_reads()) {
    out.line("{}.publish();", array.member);
    out.line("{}.fetch({}, done + rounds, left - rounds);", array.member, array.pointer);
  }
  out.line("__syncwarp();");
  out.line("const int in_tile = left < 0 ? 0 : left < rounds ? int(left) : rounds;");
  out.line("#pragma unroll {}", names.kernel.launch.unrolled);
  out.open("for (int round = 0; round < in_tile; ++round)");
  write_round(out, names);
  out.close();
  out.line("__syncwarp();");
  for (const NamedArray& array : names.wide_writes()) {
    out.line("{}.store({}, done, left);", array.member, array.pointer);
  }
  out.close();
}

void write_ends(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  if (std::ranges::none_of(kernel.stores, &Store::per_row)) return;
  out.open("if ([[maybe_unused]] const {}_Position at = position_at(split); has_series)",
           kernel.name);
  for (const Store& store : kernel.stores) {
    if (!store.per_row) continue;
    const Access& access = kernel.accesses[store.access];
    out.line("{} = in.carried{};", names.element(access.operand, names.address(access)),
             kernel.body[store.value].immediate);
  }
  out.close();
}

}  // namespace

void write_series_schedule(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  open_entry(out, kernel, "");
  write_staging(out, names);
  write_grid_sizes(out, names, kernel.index_type);
  out.lines(R"(
      using Index = {};
      constexpr int rounds = {};  // of a tile
      const Index results = {};)",
            kernel.index_type, kernel.launch.vectors, names.size(kernel.result_count));
  write_exchange(out, kernel);
  out.open("for ({} task = blockIdx.x; task < tasks; task += gridDim.x)", names.counter_type());
  write_own_series(out, names);
  write_tiles(out, names);
  write_starts(out, names);
  write_rounds(out, names);
  write_ends(out, names);
  out.close();
  out.close();
}

}  // namespace perch::cuda
