// A pass over all elements: whole tiles with wide loads, then the rest one at a time.
//
// Its scratch memory holds a count of finished blocks, each histogram's totals, and each block's
// partials. The last block to finish merges those in a fixed order, so one launch does it all.
#include <algorithm>

#include "backends/cuda/codegen/early_start.h"
#include "backends/cuda/codegen/entry_code.h"
#include "backends/cuda/codegen/parts.h"
#include "backends/cuda/codegen/reduction_code.h"
#include "backends/cuda/codegen/shared_loops.h"
#include "backends/cuda/codegen/statements.h"

namespace perch::cuda {
namespace {

// Of the totals of a histogram; after the last one come the partials.
std::int64_t scratch_offset(const Kernel& kernel, std::size_t histogram) {
  std::int64_t offset = 16;
  for (std::size_t before = 0; before < histogram; ++before)
    offset += 8 * kernel.histograms[before].bins;
  return offset;
}

// If not, the loop for the remainder takes all elements, and the body is compiled only once.
bool is_tiled(const Launch& launch) {
  return launch.lanes * launch.chunks > 1 || launch.blocks_per_sm > 0;
}

void write_accumulation(Writer& out, const Kernel& kernel) {
  if (!kernel.accumulators.empty()) out.line("running.add(out, at.flat);");
}

void write_counting(Writer& out, const Kernel& kernel, std::string_view result) {
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    const Histogram& histogram = kernel.histograms[index];
    for (std::size_t term = 0; term < histogram.terms.size(); ++term) {
      const std::string bin = cat("u32(", result, ".bin", index, "_", term, ")");
      if (histogram.shared_offset < 0) {
        out.line("if (", bin, " < ", histogram.bins, ") atomicAdd(&totals", index, "[", bin,
                 "], 1);");
      } else {
        // What is skipped goes to a spare counter, since a branch would keep the lanes apart.
        out.line("perch_count(own_counts", index, " + min(", bin, ", ", histogram.bins, "U) * ",
                 4 * histogram.copies, ");");
      }
    }
  }
}

std::string times_width(const Stream& stream) {
  return stream.width > 1 ? cat(" * ", stream.width) : "";
}

// A persistent block loads its next tile while it works on this one. The first is loaded before
// tables are staged.
void write_loads(Writer& out, const KernelNames& names, std::string_view tile) {
  out.open("if (", tile, " < tiles)");
  for (const Stream& stream : names.streams()) {
    if (stream.written) continue;
    out.line(stream.member, "_ahead.load(", stream.base, ", first_of(", tile, ")",
             times_width(stream), ");");
  }
  out.close();
}

void declare_chunks(Writer& out, const KernelNames& names, bool written) {
  for (const Stream& stream : names.streams()) {
    if (stream.written != written) continue;
    out.line("perch_Chunks<", stored_type(stream.type), written ? ", unrolled" : ", chunks",
             ", lanes", times_width(stream), ", threads * lanes", times_width(stream), "> ",
             stream.member, written ? ";" : "_ahead;");
  }
}

void write_position_of(Writer& out, const Kernel& kernel, std::string_view flat) {
  out.line(kernel.name, "_Position at = ", kernel.name, "_position(args, ", flat, ");");
  if (kernel.parts > 1) out.line("at.part = part;");
}

void write_tile_loop(Writer& out, const KernelNames& names) {
  const std::string& k = names.kernel.name;
  const auto move_channels = [&](bool written) {
    for (const Stream& stream : names.streams()) {
      for (std::int32_t channel = 0; stream.written == written && channel < stream.width;
           ++channel) {
        const std::string value = cat(stream.member, "[", channel, "]");
        const std::string where =
            cat("chunk, lane", times_width(stream), channel > 0 ? cat(" + ", channel) : "");
        out.line(written ? cat(stream.member, ".set(", where, ", out.", value, ");")
                         : cat("in.", value, " = ", stream.member, ".get(", where, ");"));
      }
    }
  };

  const bool persistent = names.kernel.launch.blocks_per_sm > 0;
  out.open(persistent ? "for (u64 tile = block; tile < tiles; tile += blocks)"
                      : "if (const u64 tile = block; tile < tiles)");
  for (const Stream& stream : names.streams()) {
    if (!stream.written) out.line("auto ", stream.member, " = ", stream.member, "_ahead;");
  }
  if (persistent) write_loads(out, names, "tile + blocks");
  const bool rolled = names.kernel.launch.unrolled < names.kernel.launch.chunks;
  if (rolled) {
    out.line("#pragma unroll 1");
    out.open("for (int done = 0; done < chunks; done += unrolled)");
  }
  out.line("const u64 first = first_of(tile)", rolled ? " + u32(done * threads * lanes)" : "", ";");
  declare_chunks(out, names, true);
  out.line("#pragma unroll");
  out.open("for (int chunk = 0; chunk < unrolled; ++chunk)");
  write_position_of(out, names.kernel, "first + chunk * threads * lanes");
  const auto open_lane_loop = [&](std::string_view position) {
    out.line("#pragma unroll");
    out.open("for (int lane = 0; lane < lanes; ++lane, ", k, "_advance(args, ", position, "))");
  };
  out.line(k, "_Out outs[lanes];");
  if (shares_loops(names.kernel)) {
    out.line(k, "_Position positions[lanes], next = at;");
    out.line(k, "_In ins[lanes];");
    open_lane_loop("next");
    out.line("positions[lane] = next;");
    out.line(k, "_In& in = ins[lane];");
    move_channels(false);
    out.close();
    out.line(k, "_bodies(args, positions, ins, outs);");
    open_lane_loop("at");
    out.line("const ", k, "_Out& out = outs[lane];");
  } else {
    open_lane_loop("at");
    out.line(k, "_In in;");
    move_channels(false);
    out.line("const ", k, "_Out& out = outs[lane] = ", k, "_body(args, at, in);");
  }
  move_channels(true);
  out.line(k, "_scatter(args, at, out);");
  write_accumulation(out, names.kernel);
  out.close();
  if (!names.kernel.histograms.empty()) {
    out.line("// Counted last, because no read of shared memory moves past an atomic there.");
    out.line("#pragma unroll");
    out.open("for (int lane = 0; lane < lanes; ++lane)");
    write_counting(out, names.kernel, "outs[lane]");
    out.close();
  }
  out.close();
  for (const Stream& stream : names.streams()) {
    if (stream.written) {
      out.line(stream.member, ".store(", stream.base, ", first", times_width(stream), ");");
    } else if (rolled) {
      out.line(stream.member, ".drop(unrolled);");
    }
  }
  if (rolled) out.close();
  out.close();
}

void write_remainder_loop(Writer& out, const Kernel& kernel) {
  out.line("#pragma unroll 1");
  out.open("for (u64 flat = ", is_tiled(kernel.launch) ? "tiles * tile_length + " : "",
           "block * threads + threadIdx.x; flat < count; flat += blocks * threads)");
  write_position_of(out, kernel, "flat");
  out.line(kernel.reduces() ? cat("const ", kernel.name, "_Out out = ") : "", kernel.name,
           "_element(args, at);");
  write_accumulation(out, kernel);
  write_counting(out, kernel, "out");
  out.close();
}

void write_first_loads(Writer& out, const KernelNames& names) {
  const Launch& launch = names.kernel.launch;
  out.line("constexpr int lanes = ", launch.lanes, ";");
  out.line("constexpr int chunks = ", launch.chunks, ";");
  out.line("constexpr int unrolled = ", launch.unrolled, ";");
  out.line("constexpr u64 tile_length = threads * lanes * chunks;");
  out.line("u64 tiles = count / tile_length;");
  if (launch.blocks_per_sm > 0) {
    out.line(
        "// A last round that few blocks would take part in is shared among all, by the element.");
    out.line("if (const u32 odd = u32(tiles) % u32(blocks); odd * 8 <= blocks) tiles -= odd;");
  }
  out.line(
      "const auto first_of = [](u64 tile) { return tile * tile_length + threadIdx.x * lanes; };");
  declare_chunks(out, names, false);
  write_loads(out, names, "block");
}

void write_final_merge(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  const bool accumulates = !kernel.accumulators.empty();
  if (accumulates) {
    out.line("auto* const of_blocks = reinterpret_cast<", k, "_Partials*>(", names.scratch(), " + ",
             scratch_offset(kernel, kernel.histograms.size()), ");");
    out.line(k, "_Partials partials = running.partials();");
    write_merge(out, kernel, "block");
    out.line("if (threadIdx.x == 0) of_blocks[blockIdx.x] = partials;");
  }
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    const Histogram& histogram = kernel.histograms[index];
    if (histogram.shared_offset < 0) continue;
    out.line("perch_add_counts(counts", index, ", ", histogram.bins, ", ", histogram.copies,
             ", totals", index, ");");
  }

  out.line("if (!perch_is_last_block(reinterpret_cast<u32*>(", names.scratch(), "))) return;");
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    const Histogram& histogram = kernel.histograms[index];
    out.line("perch_take_totals(totals", index, ", ", histogram.bins, ", ",
             names.pointer(histogram.operand), ");");
  }
  if (!accumulates) return;
  out.line("partials = {};");
  out.line("if (threadIdx.x < gridDim.x) partials = of_blocks[threadIdx.x];");
  write_merge(out, kernel, "block");
  out.line("if (threadIdx.x == 0) ", k, "_store_results(args, 0, partials);");
}

}  // namespace

void write_flat_entry(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  if (shares_loops(kernel)) write_shared_loops(out, names);
  open_entry(out, kernel, "");
  if (is_setup(names.plan, kernel)) out.line("perch_let_next_start();");
  const std::string per_part = kernel.parts > 1 ? cat(" / ", kernel.parts) : "";
  out.line("const u64 count = ", names.size(kernel.count), ";");
  out.line("const u64 block = blockIdx.x", per_part, ";");
  out.line("const u64 blocks = gridDim.x", per_part, ";");
  if (kernel.parts > 1) out.line("const int part = blockIdx.x % ", kernel.parts, ";");
  if (is_tiled(kernel.launch)) write_first_loads(out, names);
  if (may_start_early(names.plan, kernel)) out.line("perch_wait_for_previous();");
  write_staging(out, names);
  if (!kernel.accumulators.empty()) out.line(kernel.name, "_Running running;");
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    out.line("u64* const totals", index, " = reinterpret_cast<u64*>(", names.scratch(), " + ",
             scratch_offset(kernel, index), ");");
  }
  const bool apart = parts_differ(kernel);
  for (std::int32_t part = 0; part < (apart ? kernel.parts : 1); ++part) {
    // With a constant part, the compiler keeps only the work and the reads behind its stores.
    if (apart)
      out.open("if (constexpr int part = ", part, "; blockIdx.x % ", kernel.parts, " == part)");
    if (is_tiled(kernel.launch)) write_tile_loop(out, names);
    write_remainder_loop(out, kernel);
    if (apart) out.close();
  }
  if (kernel.reduces()) write_final_merge(out, names);
  out.close();
}

Geometry flat_geometry(const Kernel& kernel, const HostState& host, int multiprocessors) {
  const Launch& launch = kernel.launch;
  const std::int64_t count = host.size(kernel.count);
  const std::int64_t tile_length = std::int64_t{launch.threads} * launch.lanes * launch.chunks;
  std::int64_t blocks = is_tiled(launch) ? std::max(count / tile_length,
                                                    divide_up(count % tile_length, launch.threads))
                                         : divide_up(count, launch.threads);
  if (launch.blocks_per_sm > 0) {
    blocks = std::min<std::int64_t>(
        blocks, std::max(launch.blocks_per_sm * multiprocessors / kernel.parts, 1));
  }
  blocks *= kernel.parts;
  if (!kernel.reduces()) return {.blocks = static_cast<unsigned>(blocks)};
  blocks = std::max<std::int64_t>(blocks, 1);
  // In the final merge, each thread takes the partials of one block.
  if (!kernel.accumulators.empty()) blocks = std::min<std::int64_t>(blocks, launch.threads);
  return {.blocks = static_cast<unsigned>(blocks),
          .scratch_bytes =
              scratch_offset(kernel, kernel.histograms.size()) + blocks * partials_bytes(kernel)};
}

}  // namespace perch::cuda
