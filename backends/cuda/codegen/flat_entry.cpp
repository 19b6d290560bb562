// A pass over all elements: whole tiles with wide loads, then the rest one at a time.
//
// Its scratch memory holds a count of finished blocks, each histogram's totals, and each block's
// partials. The last block to finish merges those in a fixed order, so one launch does it all.
#include <algorithm>

#include "backends/cuda/codegen/entry_code.h"
#include "backends/cuda/codegen/reduction_code.h"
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

bool has_scratch(const Kernel& kernel) {
  return !kernel.accumulators.empty() || !kernel.histograms.empty();
}

void write_accumulation(Writer& out, const Kernel& kernel) {
  if (!kernel.accumulators.empty()) out.line("running.add(out, at.flat);");
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    const Histogram& histogram = kernel.histograms[index];
    for (std::size_t term = 0; term < histogram.terms.size(); ++term) {
      const std::string bin = cat("out.bin", index, "_", term);
      out.line("if (u32(", bin, ") < ", histogram.bins, ") atomicAdd(&",
               histogram.shared_offset >= 0 ? "counts" : "totals", index, "[", bin, "], 1);");
    }
  }
}

void write_tile_loop(Writer& out, const KernelNames& names) {
  const std::string& k = names.kernel.name;
  const auto each_stream = [&](bool written, const auto& write) {
    for (const Stream& stream : names.streams()) {
      if (stream.written == written)
        write(stream, stream.width > 1 ? cat(" * ", stream.width) : "");
    }
  };
  const auto each_channel = [&](bool written, const auto& write) {
    each_stream(written, [&](const Stream& stream, const std::string& times_width) {
      for (std::int32_t channel = 0; channel < stream.width; ++channel) {
        write(stream.member, cat(stream.member, "[", channel, "]"),
              cat("chunk, lane", times_width, channel > 0 ? cat(" + ", channel) : ""));
      }
    });
  };
  const auto declare = [&](const Stream& stream, const std::string& times_width) {
    out.line("perch_Chunks<", stored_type(stream.type), ", chunks, lanes", times_width,
             ", threads * lanes", times_width, "> ", stream.member, ";");
    if (!stream.written)
      out.line(stream.member, ".load(", stream.base, ", first", times_width, ");");
  };

  out.open("for (u64 tile = blockIdx.x; tile < tiles; tile += gridDim.x)");
  out.line("const i64 first = tile * tile_length + threadIdx.x * lanes;");
  each_stream(false, declare);
  each_stream(true, declare);
  out.line("#pragma unroll");
  out.open("for (int chunk = 0; chunk < chunks; ++chunk)");
  out.line(k, "_Position at = ", k, "_position(args, first + chunk * threads * lanes);");
  out.line("#pragma unroll");
  out.open("for (int lane = 0; lane < lanes; ++lane, ", k, "_advance(args, at))");
  out.line(k, "_In in;");
  each_channel(false,
               [&](const std::string& chunks, const std::string& value, const std::string& where) {
                 out.line("in.", value, " = ", chunks, ".get(", where, ");");
               });
  out.line("const ", k, "_Out out = ", k, "_body(args, at, in);");
  each_channel(true,
               [&](const std::string& chunks, const std::string& value, const std::string& where) {
                 out.line(chunks, ".set(", where, ", out.", value, ");");
               });
  out.line(k, "_scatter(args, at, out);");
  write_accumulation(out, names.kernel);
  out.close();
  out.close();
  each_stream(true, [&](const Stream& stream, const std::string& times_width) {
    out.line(stream.member, ".store(", stream.base, ", first", times_width, ");");
  });
  out.close();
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
  } else {
    out.line("__syncthreads();");
  }
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    if (kernel.histograms[index].shared_offset < 0) continue;
    out.open("for (int bin = threadIdx.x; bin < ", kernel.histograms[index].bins,
             "; bin += threads)");
    out.line("if (counts", index, "[bin] != 0) atomicAdd(&totals", index, "[bin], counts", index,
             "[bin]);");
    out.close();
  }

  out.line("if (!perch_is_last_block(reinterpret_cast<u32*>(", names.scratch(), "))) return;");
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    out.open("for (int bin = threadIdx.x; bin < ", kernel.histograms[index].bins,
             "; bin += threads)");
    out.line(names.pointer(kernel.histograms[index].operand), "[bin] = totals", index, "[bin];");
    out.line("totals", index, "[bin] = 0;");
    out.close();
  }
  if (!accumulates) return;
  out.line("partials = {};");
  out.line(
      "for (u32 block = threadIdx.x; block < gridDim.x; block += threads) "
      "partials.merge(of_blocks[block]);");
  write_merge(out, kernel, "block");
  out.line("if (threadIdx.x == 0) ", k, "_store_results(args, 0, partials);");
}

}  // namespace

void write_flat_entry(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  const std::string& k = kernel.name;
  open_entry(out, kernel, "");
  out.line("constexpr int lanes = ", kernel.launch.lanes, ";");
  out.line("constexpr int chunks = ", kernel.launch.chunks, ";");
  out.line("constexpr u64 tile_length = threads * lanes * chunks;");
  out.line("const u64 count = ", names.size(kernel.count), ";");
  out.line("const u64 tiles = count / tile_length;");
  write_staging(out, names);
  if (!kernel.accumulators.empty()) out.line(k, "_Running running;");
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    out.line("u64* const totals", index, " = reinterpret_cast<u64*>(", names.scratch(), " + ",
             scratch_offset(kernel, index), ");");
  }

  write_tile_loop(out, names);

  out.line("const u64 step = u64(gridDim.x) * threads;");
  out.line("const u64 start = tiles * tile_length + u64(blockIdx.x) * threads + threadIdx.x;");
  out.line("#pragma unroll 1");
  out.open("for (u64 flat = start; flat < count; flat += step)");
  out.line("const ", k, "_Position at = ", k, "_position(args, flat);");
  out.line(has_scratch(kernel) ? cat("const ", k, "_Out out = ") : "", k, "_element(args, at);");
  write_accumulation(out, kernel);
  out.close();

  if (has_scratch(kernel)) write_final_merge(out, names);
  out.close();
}

Geometry flat_geometry(const Kernel& kernel, const HostState& host, int multiprocessors) {
  constexpr std::int64_t most_blocks = (std::int64_t{1} << 31) - 1;
  const Launch& launch = kernel.launch;
  const std::int64_t count = host.size(kernel.count);
  const std::int64_t tile_length = std::int64_t{launch.threads} * launch.lanes * launch.chunks;
  std::int64_t blocks =
      std::max(count / tile_length, divide_up(count % tile_length, launch.threads));
  blocks = std::min(blocks, launch.blocks_per_sm > 0
                                ? std::int64_t{launch.blocks_per_sm} * multiprocessors
                                : most_blocks);
  if (!has_scratch(kernel)) return {.blocks = static_cast<unsigned>(blocks)};
  blocks = std::max<std::int64_t>(blocks, 1);
  return {.blocks = static_cast<unsigned>(blocks),
          .scratch_bytes =
              scratch_offset(kernel, kernel.histograms.size()) + blocks * partials_bytes(kernel)};
}

}  // namespace perch::cuda
