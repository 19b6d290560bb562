#include "runtime/files/chunked_job.h"

#include <algorithm>
#include <cstring>
#include <functional>

#include "core/base/text.h"
#include "runtime/engine/engine.h"
#include "runtime/inspect/inspect.h"
#include "runtime/streaming/ranks.h"
#include "runtime/streaming/run_planning.h"
#include "runtime/streaming/spare_memory.h"

namespace perch::files {
namespace {

using streaming::bytes_of;

// Each rank has filled its own rows of an array of zeros.
void merge_rows(const Ranks& ranks, const Array& array) {
  if (ranks.count == 1) return;
  const std::span bytes(static_cast<char*>(array.view().data), bytes_of(array.view()));
  constexpr std::size_t block = 1 << 20;
  for (std::size_t first = 0; first < bytes.size(); first += block) {
    const std::string mine(&bytes[first], std::min(block, bytes.size() - first));
    for (const std::string& other : streaming::gather(ranks, mine)) {
      std::transform(other.begin(), other.end(), &bytes[first], &bytes[first], std::bit_or<char>());
    }
  }
}

std::int64_t port_bytes(Pipeline& pipeline, const Graph& graph, std::span<const Dims> shapes) {
  std::vector<NamedView> layouts;
  std::int64_t bytes = 0;
  for (const Input& input : graph.inputs) {
    layouts.push_back({input.name, {.type = input.type, .shape = shapes[layouts.size()]}});
    bytes += bytes_of(layouts.back().view);
  }
  for (const Description& output : pipeline.outputs(layouts)) {
    bytes += bytes_of({.type = output.type, .shape = output.shape.value()});
  }
  return bytes;
}

}  // namespace

std::unique_ptr<ChunkedJob> ChunkedJob::choose(Job& job, Pipeline& pipeline) {
  if (job.settings.profile || !job.settings.frames.empty()) return nullptr;
  auto chunks = std::make_unique<ChunkedJob>(job);
  chunks->prepare(pipeline);
  return chunks->chunked_ ? std::move(chunks) : nullptr;
}

void ChunkedJob::plan(Pipeline& pipeline) {
  const std::vector<Dims> shapes = job_.shapes();
  // This also gives the pipeline's warnings, and settles which GPU it is on.
  const std::int64_t bytes = port_bytes(pipeline, job_.graph, shapes);
  const SharedState& shared = detail::Engine::of(pipeline).shared();
  ChunkRequest request = streaming::request_for(shared, DataSite::files);
  request.across_ranks = job_.settings.ranks.count > 1;
  streaming::apply_split(job_.graph, shapes, job_.settings.split, request);
  for (std::size_t source = 0; source < job_.sources.size(); ++source) {
    const std::size_t input = job_.input_index(source);
    if (!job_.readers[source]->is_open_ended() || input == shapes.size()) continue;
    request.inputs = {input};
    request.axis = 0;
    request.open_ended = true;
  }
  if (!may_need_chunks(bytes, job_.settings.memory > 0, request.across_ranks)) return;

  memory_ = job_.settings.memory > 0
                ? job_.settings.memory
                : std::min(streaming::spare_host_memory(), streaming::spare_memory(shared.device)) /
                      job_.settings.sharers;
  request.memory = memory_;
  request.unsupported_reason = std::bind_front(&ChunkedJob::unsupported_reason, this);
  chunked_ = streaming::ChunkedRun::plan(shared, job_.graph, shapes, request);
}

std::string ChunkedJob::unsupported_reason(const ChunkPlan& chunks, bool whole_fits) {
  int open_ends = 0;
  for (std::size_t source = 0; source < job_.sources.size(); ++source) {
    const ArrayReader& reader = *job_.readers[source];
    const std::string name = quote(job_.sources[source].input.name);
    if (job_.passes_through(job_.sources[source]) && !reader.held().values) {
      return fmt::format("the input {} is itself written to a file", name);
    }
    if (job_.input_index(source) == job_.graph.inputs.size() || !reader.in_order()) continue;
    const int axis = chunks.inputs[job_.input_index(source)].cut.axis;
    if (axis > 0 || (axis == 0 && (chunks.passes.size() > 1 || chunks.rows.sliced)) ||
        (reader.is_open_ended() && ++open_ends > 1)) {
      return fmt::format("{} comes from a pipe, which can be read only once and in order", name);
    }
  }
  kept_.assign(job_.graph.outputs.size(), false);
  std::int64_t room = memory_ / 2;
  // Those that a file needs have the first claim on the room.
  for (const bool for_file : {true, false}) {
    for (std::size_t output = 0; output < kept_.size(); ++output) {
      const CutPort& result = chunks.outputs[output];
      const std::string& name = job_.graph.outputs[output].name;
      if (!result.is_cut() || job_.outputs.holds(name) != for_file) continue;
      if (for_file && job_.outputs.can_stream(name, chunks, job_.settings.ranks)) continue;
      const std::int64_t bytes = bytes_of({.type = result.type, .shape = result.shape});
      kept_[output] = !chunks.rows.open_ended && bytes <= room;
      if (kept_[output]) {
        room -= bytes;
      } else if (job_.outputs.waits(name)) {
        return quote(name) + " must wait, whole, for another output to the same pipe or device";
      } else if (for_file || !job_.settings.skip_large_results ||
                 (whole_fits && job_.settings.ranks.count == 1)) {
        return fmt::format("{} must be whole to be {}, which it need not be for a .npy file",
                           quote(name), for_file ? "written so" : "printed or returned");
      }
    }
  }
  return "";
}

void ChunkedJob::prepare(Pipeline& pipeline) {
  try {
    plan(pipeline);
  } catch (const Error&) {
    // A pipe that cannot be cut may still be short enough to hold, along with a copy.
    const std::vector<Dims> assumed = job_.shapes();
    const std::int64_t most =
        job_.settings.memory > 0 ? job_.settings.memory : streaming::spare_host_memory();
    for (const auto& reader : job_.readers) reader->look_for_end(most / 3);
    if (job_.shapes() == assumed) throw;
    plan(pipeline);
  }
  for (std::size_t source = 0; source < job_.sources.size() && job_.settings.memory > 0; ++source) {
    if (chunked_ && job_.readers[source]->parses_text() &&
        job_.input_index(source) < job_.graph.inputs.size()) {
      // Each chunk of columns would parse all of the text again.
      if (chunked_->chunks().inputs[job_.input_index(source)].cut.axis > 0) {
        job_.readers[source]->read_all();
      }
    }
    const Array& held = job_.readers[source]->held().values;
    if (!held || job_.sources[source].bound || bytes_of(held.view()) <= job_.settings.memory)
      continue;
    warn(pipeline,
         fmt::format("{} was read whole, beyond the memory limit: only raw, TIFF, HDF5 and WAV "
                     "files, stacks of frames, .npy files in C order, and the rows of CSV files "
                     "(not UTF-16, piped or "
                     "copied to an output) are read in chunks",
                     job_.sources[source].spec));
  }
}

void ChunkedJob::connect_inputs(std::vector<NamedArray>& inputs, streaming::RunIo& io) {
  io.readers.resize(job_.graph.inputs.size());
  for (std::size_t source = 0; source < job_.sources.size(); ++source) {
    ArrayReader& reader = *job_.readers[source];
    inputs.push_back(reader.held().values ? read_input(job_.sources[source], reader)
                                          : NamedArray{job_.sources[source].input.name});
    if (declared_shape_of(reader, job_.sources[source].input).size() == 2)
      inputs.back().labels = reader.held().labels;
    if (job_.input_index(source) == job_.graph.inputs.size()) continue;
    const auto read = [&reader](std::int64_t first, std::int64_t count, void* into) {
      return reader.read(first, count, into);
    };
    io.readers[job_.input_index(source)] = inputs.back().values
                                               ? streaming::reader_of(inputs.back().values.view())
                                               : streaming::ElementReader{read, reader.in_order()};
  }
}

Results ChunkedJob::run(std::vector<NamedArray>& inputs) {
  const ChunkPlan& chunks = chunked_->chunks();
  const Ranks& ranks = job_.settings.ranks;
  streaming::RunIo io{.rows = chunks.rows.share_of(ranks.rank, ranks.count), .ranks = ranks};
  if (chunks.rows.open_ended) io.rows.end = INT64_MAX;
  for (const Parameter& parameter : job_.graph.parameters) {
    io.values.push_back({parameter.value.view().data, 1});
  }
  std::vector<Array> whole(kept_.size());
  streaming::all_or_none(ranks, [&] {
    connect_inputs(inputs, io);
    for (std::size_t output = 0; output < kept_.size(); ++output) {
      if (!kept_[output]) continue;
      whole[output] = Array(chunks.outputs[output].type, chunks.outputs[output].shape);
      std::memset(whole[output].view().data, 0, bytes_of(whole[output].view()));
    }
  });
  io.writers = job_.outputs.start_streams(chunks, kept_, ranks, inputs);
  for (std::size_t output = 0; output < kept_.size(); ++output) {
    if (kept_[output]) io.writers[output] = streaming::writer_of(whole[output].view());
  }

  io.progress = [&](double share, std::int64_t bytes) {
    job_.settings.on_progress(chunks.rows.open_ended ? std::nullopt : std::optional(share), bytes);
  };
  const std::vector<Array> merged = chunked_->run(io, buffers_);
  job_.outputs.end_streams(chunks, io.rows.end);

  std::vector<Results::Entry> entries;
  for (std::size_t output = 0; output < kept_.size(); ++output) {
    const std::string& name = job_.graph.outputs[output].name;
    if (kept_[output]) merge_rows(ranks, whole[output]);
    if (kept_[output] || merged[output]) {
      entries.push_back({name, kept_[output] ? whole[output] : merged[output]});
    }
  }
  return Results(std::move(entries));
}

}  // namespace perch::files
