#include "backends/cuda/codegen/schedules/flat.h"

#include "backends/cuda/codegen/element/reduction_code.h"
#include "backends/cuda/codegen/element/shared_loops.h"
#include "backends/cuda/codegen/element/statements.h"
#include "backends/cuda/codegen/schedules/entry.h"

namespace perch::cuda {
namespace {

// Of the totals of a histogram; after the last one come the partials.
std::int64_t scratch_offset(const Kernel& kernel, std::size_t histogram) {
  std::int64_t offset = 16;
  for (std::size_t before = 0; before < histogram; ++before)
    offset += 8 * kernel.histograms[before].bins;
  return offset;
}

void write_adding(Writer& out, const Kernel& kernel) {
  if (!kernel.accumulators.empty()) out.line("running.add(out, at.flat);");
}

void write_counting(Writer& out, const Kernel& kernel, std::string_view result) {
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    const Histogram& histogram = kernel.histograms[index];
    for (std::size_t term = 0; term < histogram.terms.size(); ++term) {
      const std::string bin = fmt::format("u32({}.bin{}_{})", result, index, term);
      const std::string value = fmt::format("{}.value{}_{}", result, index, term);
      if (!histogram.values.empty() && histogram.shared_offset >= 0) {
        out.line("bins{}.add({}, {});", index, bin, value);
      } else if (!histogram.values.empty()) {
        out.line("if ({1} < {2}) {3}(&totals{0}[{1}], u64({4}));", index, bin, histogram.bins,
                 histogram.combiner == Combiner::sum ? "perch_add_to" : "perch_raise", value);
      } else if (histogram.shared_offset < 0) {
        out.line("if ({1} < {2}) atomicAdd(&totals{0}[{1}], 1);", index, bin, histogram.bins);
      } else {
        // What is skipped goes to a spare counter, since a branch would keep the elements apart.
        out.line("perch_count(own_counts{} + min({}, {}U) * {});", index, bin, histogram.bins,
                 size_of(histogram.type) * histogram.copies);
      }
    }
  }
}

// A persistent block loads its next tile while it works on this one. The first is loaded before
// tables are staged.
void write_loads(Writer& out, const KernelNames& names, std::string_view tile) {
  out.open("if ({} < tiles)", tile);
  for (const NamedArray& array : names.wide_reads()) {
    out.line("{}_ahead.load({}, first_of({}){});", array.member, array.base, tile,
             times(array.channels));
  }
  out.close();
}

std::string vectors_type(const NamedArray& array, std::string_view count) {
  return fmt::format("perch_Vectors<{0}, {1}, vector_width{2}, threads * vector_width{2}>",
                     stored_type(array.type), count, times(array.channels));
}

void write_position_of(Writer& out, const Kernel& kernel, std::string_view flat) {
  out.line("{0}_Position at = {0}_position(args, {1});", kernel.name, flat);
  if (kernel.parts > 1) out.line("at.part = part;");
}

void write_gets(Writer& out, const KernelNames& names) {
  for (const NamedArray& array : names.wide_reads()) {
    for (std::int32_t channel = 0; channel < array.channels; ++channel) {
      out.line("in.{0}[{1}] = {0}.get(vector, element{2}{3});", array.member, channel,
               times(array.channels), plus(channel));
    }
  }
}

void write_sets(Writer& out, const KernelNames& names) {
  for (const NamedArray& array : names.wide_writes()) {
    for (std::int32_t channel = 0; channel < array.channels; ++channel) {
      out.line("{0}.set(vector, element{2}{3}, out.{0}[{1}]);", array.member, channel,
               times(array.channels), plus(channel));
    }
  }
}

// The work on the elements of one vector, whose first is at `at`.
void write_vector(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  const auto open_elements = [&](std::string_view position) {
    out.line("#pragma unroll");
    out.open("for (int element = 0; element < vector_width; ++element, {}_advance(args, {}))", k,
             position);
  };
  out.line("{}_Out outs[vector_width];", k);
  if (kernel.launch.shares_loops) {
    out.line("{}_Position positions[vector_width], next = at;", k);
    out.line("{}_In ins[vector_width];", k);
    open_elements("next");
    out.line("positions[element] = next;");
    out.line("{}_In& in = ins[element];", k);
    write_gets(out, names);
    out.close();
    out.line("{}_bodies(args, positions, ins, outs);", k);
    open_elements("at");
    out.line("const {}_Out& out = outs[element];", k);
  } else {
    open_elements("at");
    out.line("{}_In in;", k);
    write_gets(out, names);
    out.line("const {0}_Out& out = outs[element] = {0}_body(args, at, in);", k);
  }
  write_sets(out, names);
  out.line("{}_scatter(args, at, out);", k);
  write_adding(out, kernel);
  out.close();
  if (kernel.histograms.empty()) return;
  out.line("// Counted last, because no read of shared memory moves past an atomic there.");
  out.line("#pragma unroll");
  out.open("for (int element = 0; element < vector_width; ++element)");
  write_counting(out, kernel, "outs[element]");
  out.close();
}

// The work on `unrolled` vectors, from element `first` on.
void write_unrolled_vectors(Writer& out, const KernelNames& names) {
  for (const NamedArray& array : names.wide_writes()) {
    out.line("{} {};", vectors_type(array, "unrolled"), array.member);
  }
  out.line("#pragma unroll");
  out.open("for (int vector = 0; vector < unrolled; ++vector)");
  write_position_of(out, names.kernel, "first + vector * threads * vector_width");
  write_vector(out, names);
  out.close();
  if (names.kernel.launch.unrolled < names.kernel.launch.vectors) {
    for (const NamedArray& array : names.wide_reads()) out.line("{}.drop(unrolled);", array.member);
  }
  for (const NamedArray& array : names.wide_writes()) {
    out.line("{}.store({}, first{});", array.member, array.base, times(array.channels));
  }
}

void write_tile_loop(Writer& out, const KernelNames& names) {
  const Launch& launch = names.kernel.launch;
  if (launch.is_persistent()) {
    out.open("for (u64 tile = block; tile < tiles; tile += blocks)");
  } else {
    out.open("if (const u64 tile = block; tile < tiles)");
  }
  for (const NamedArray& array : names.wide_reads())
    out.line("auto {0} = {0}_ahead;", array.member);
  if (launch.is_persistent()) write_loads(out, names, "tile + blocks");
  if (launch.unrolled == launch.vectors) {
    out.line("const u64 first = first_of(tile);");
    write_unrolled_vectors(out, names);
  } else {
    out.line("#pragma unroll 1");
    out.open("for (int done = 0; done < chunks; done += unrolled)");
    out.line("const u64 first = first_of(tile) + u32(done * threads * vector_width);");
    write_unrolled_vectors(out, names);
    out.close();
  }
  out.close();
}

void write_remainder_loop(Writer& out, const Kernel& kernel) {
  out.line("#pragma unroll 1");
  out.open(
      "for (u64 flat = {}block * threads + threadIdx.x; flat < count; flat += blocks * threads)",
      kernel.launch.is_tiled() ? "tiles * tile_length + " : "");
  write_position_of(out, kernel, "flat");
  if (kernel.reduces()) {
    out.line("const {0}_Out out = {0}_element(args, at);", kernel.name);
  } else {
    out.line("{}_element(args, at);", kernel.name);
  }
  write_adding(out, kernel);
  write_counting(out, kernel, "out");
  out.close();
}

void write_loops(Writer& out, const KernelNames& names) {
  if (names.kernel.launch.is_tiled()) write_tile_loop(out, names);
  write_remainder_loop(out, names.kernel);
}

void write_first_loads(Writer& out, const KernelNames& names) {
  const Launch& launch = names.kernel.launch;
  out.lines(R"(
      constexpr int vector_width = {};
      constexpr int chunks = {};  // the vectors that a thread takes from a tile
      constexpr int unrolled = {};
      constexpr u64 tile_length = threads * vector_width * chunks;
      u64 tiles = count / tile_length;)",
            launch.vector_width, launch.vectors, launch.unrolled);
  if (launch.is_persistent()) {
    out.lines(R"(
        // A last round that few blocks would take part in is shared among all, by the element.
        if (const u32 odd = u32(tiles) % u32(blocks); odd * 8 <= blocks) tiles -= odd;)");
  }
  out.line(
      "const auto first_of = [](u64 tile) {{ "
      "return tile * tile_length + threadIdx.x * vector_width; }};");
  for (const NamedArray& array : names.wide_reads()) {
    out.line("{} {}_ahead;", vectors_type(array, "chunks"), array.member);
  }
  write_loads(out, names, "block");
}

// Across the block, into its first thread.
void write_merge(Writer& out, const Kernel& kernel) {
  for (std::size_t index = 0; index < kernel.accumulators.size(); ++index) {
    out.line("partials.a{0} = perch_merge_block(partials.a{0});", index);
  }
}

void write_final_merge(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const bool accumulates = !kernel.accumulators.empty();
  if (accumulates) {
    out.lines(R"(
        auto* const of_blocks = reinterpret_cast<{0}_Partials*>({1} + {2});
        {0}_Partials partials = running.partials();)",
              kernel.name, names.scratch(), scratch_offset(kernel, kernel.histograms.size()));
    write_merge(out, kernel);
    out.line("if (threadIdx.x == 0) of_blocks[blockIdx.x] = partials;");
  }
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    const Histogram& histogram = kernel.histograms[index];
    if (histogram.shared_offset < 0) continue;
    if (!histogram.values.empty()) {
      out.line("bins{0}.merge_into(totals{0});", index);
      continue;
    }
    out.line("perch_add_counts(counts{0}, {1}, {2}, totals{0});", index, histogram.bins,
             histogram.copies);
  }

  out.line("if (!perch_is_last_block(reinterpret_cast<u32*>({}))) return;", names.scratch());
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    const Histogram& histogram = kernel.histograms[index];
    const std::string totals = names.pointer(histogram.operand);
    out.line("perch_take_totals(totals{}, {}, {});", index, histogram.bins,
             histogram.values.empty() ? totals : fmt::format("reinterpret_cast<i64*>({})", totals));
  }
  if (!accumulates) return;
  out.line("partials = {{}};");
  out.line("if (threadIdx.x < gridDim.x) partials = of_blocks[threadIdx.x];");
  write_merge(out, kernel);
  out.line("if (threadIdx.x == 0) {}_store_results(args, 0, partials);", kernel.name);
}

}  // namespace

void write_flat_schedule(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const Launch& launch = kernel.launch;
  if (launch.shares_loops) write_shared_loops(out, names);
  open_entry(out, kernel);
  if (launch.lets_next_start) out.line("perch_let_next_start();");
  out.lines(R"(
      const u64 count = {0};
      const u64 block = blockIdx.x{1};
      const u64 blocks = gridDim.x{1};)",
            names.size(kernel.count), kernel.parts > 1 ? fmt::format(" / {}", kernel.parts) : "");
  if (kernel.parts > 1) out.line("const int part = blockIdx.x % {};", kernel.parts);
  if (launch.is_tiled()) write_first_loads(out, names);
  if (launch.starts_early) out.line("perch_wait_for_previous();");
  write_staging(out, names);
  if (!kernel.accumulators.empty()) out.line("{}_Running running;", kernel.name);
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    out.line("u64* const totals{} = reinterpret_cast<u64*>({} + {});", index, names.scratch(),
             scratch_offset(kernel, index));
  }
  if (kernel.part_body && kernel.part_body->parts_differ) {
    // With a constant part, the compiler keeps only the work and the reads behind its stores.
    for (std::int32_t part = 0; part < kernel.parts; ++part) {
      out.open("if (constexpr int part = {}; blockIdx.x % {} == part)", part, kernel.parts);
      write_loops(out, names);
      out.close();
    }
  } else {
    write_loops(out, names);
  }
  if (kernel.reduces()) write_final_merge(out, names);
  out.close();
}

GridFormula flat_scratch_bytes(const Kernel& kernel) {
  if (!kernel.reduces()) return 0;
  return scratch_offset(kernel, kernel.histograms.size()) +
         launches_of(kernel).entries[0].blocks * static_cast<std::int64_t>(partials_bytes(kernel));
}

}  // namespace perch::cuda
