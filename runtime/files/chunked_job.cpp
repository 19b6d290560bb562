#include "runtime/files/chunked_job.h"

#include <algorithm>
#include <cstring>

#include "core/base/text.h"
#include "runtime/inspect/inspect.h"
#include "runtime/streaming/budget.h"
#include "runtime/streaming/ranks.h"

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

}  // namespace

void apply_split(const Graph& graph, const std::string& split, streaming::Demands& demands) {
  if (split.empty()) return;
  if (split.size() == 1 && split[0] >= '0' && split[0] <= '7') {
    const std::size_t axis = split[0] - '0';
    const auto has_it = [&](const Dims& shape) { return axis < shape.size(); };
    if (std::none_of(demands.shapes.begin(), demands.shapes.end(), has_it)) {
      fail(cat("no input has an axis ", split), "axes count from 0.");
    }
    demands.axis = axis;
    return;
  }
  std::vector<std::string> names;
  for (std::size_t input = 0; input < graph.inputs.size(); ++input) {
    const std::vector<DeclaredAxis> axes =
        graph.inputs[input].shape.value_or(std::vector<DeclaredAxis>());
    for (std::size_t axis = 0; axis < std::min(axes.size(), demands.shapes[input].size()); ++axis) {
      if (!axes[axis].name.empty()) names.push_back(axes[axis].name);
      if (axes[axis].name != split || demands.axis.value_or(axis) != axis) continue;
      demands.axis = axis;
      demands.inputs.push_back(input);
    }
  }
  if (!demands.axis) fail(cat("no input has an axis ", quote(split)), suggest(split, names));
}

std::unique_ptr<ChunkedJob> ChunkedJob::choose(Job& job, Pipeline& pipeline) {
  if (job.settings.profile) return nullptr;
  auto chunks = std::make_unique<ChunkedJob>(job);
  chunks->prepare(pipeline);
  return chunks->chunked_ ? std::move(chunks) : nullptr;
}

streaming::Demands ChunkedJob::demands(Pipeline& pipeline) {
  streaming::Demands demands{.shapes = job_.shapes(),
                             .across_ranks = job_.settings.ranks.count > 1};
  std::vector<NamedView> layouts;
  std::int64_t ports = 0;
  for (const Input& input : job_.graph.inputs) {
    layouts.push_back({input.name, {.type = input.type, .shape = demands.shapes[layouts.size()]}});
    ports += bytes_of(layouts.back().view);
  }
  for (const Description& output : pipeline.outputs(layouts)) {
    ports += bytes_of({.type = output.type, .shape = output.shape.value()});
  }
  apply_split(job_.graph, job_.settings.split, demands);
  for (std::size_t source = 0; source < job_.sources.size(); ++source) {
    if (!job_.readers[source]->is_open_ended() || job_.input_index(source) == layouts.size())
      continue;
    demands.inputs = {job_.input_index(source)};
    demands.axis = 0;
    demands.open_ended = true;
  }
  const bool is_large = ports >= streaming::least_bytes_to_overlap;
  if (!is_large && job_.settings.memory == 0 && !demands.across_ranks) return demands;

  memory_ = job_.settings.memory > 0
                ? job_.settings.memory
                : std::min(streaming::spare_host_memory(), streaming::spare_memory(pipeline)) /
                      job_.settings.sharers;
  demands.memory = memory_;
  demands.whole_bytes =
      demands.open_ended
          ? INT64_MAX
          : streaming::footprint_of(make_pipeline(job_.graph, options_of(pipeline)), demands.shapes)
                .total();
  // The Thrust launcher would spend longer on building each pass.
  demands.overlap_pays = is_large && lower_case(options_of(pipeline).launcher) != "thrust";
  demands.objection = [this, fits = demands.whole_bytes <= memory_](const Chunking& chunking) {
    return objection(chunking, fits);
  };
  return demands;
}

std::string ChunkedJob::objection(const Chunking& chunking, bool whole_fits) {
  int open_ends = 0;
  for (std::size_t source = 0; source < job_.sources.size(); ++source) {
    const ArrayReader& reader = *job_.readers[source];
    const std::string name = quote(job_.sources[source].input.name);
    if (job_.passes_through(job_.sources[source]) && !reader.held().values) {
      return cat("the input ", name, " is itself written to a file");
    }
    if (job_.input_index(source) == job_.graph.inputs.size() || !reader.in_order()) continue;
    const int axis = chunking.of(chunking.typed.inputs[job_.input_index(source)].expr).axis;
    if (axis > 0 || (axis == 0 && (chunking.passes > 1 || chunking.sliced)) ||
        (reader.is_open_ended() && ++open_ends > 1)) {
      return cat(name, " comes from a pipe, which can be read only once and in order");
    }
  }
  kept_.assign(job_.graph.outputs.size(), false);
  std::int64_t room = memory_ / 2;
  // Those that a file needs have the first claim on the room.
  for (const bool for_file : {true, false}) {
    for (std::size_t output = 0; output < kept_.size(); ++output) {
      const Expr& result = chunking.typed.outputs[output].expr;
      const std::string& name = job_.graph.outputs[output].name;
      if (chunking.of(result).axis == uncut || job_.outputs.holds(name) != for_file) continue;
      if (for_file && job_.outputs.can_stream(name, chunking, job_.settings.ranks)) continue;
      const std::int64_t bytes =
          bytes_of({.type = result.type(), .shape = sample_of(result.shape())});
      kept_[output] = !chunking.request.open_ended && bytes <= room;
      if (kept_[output]) {
        room -= bytes;
      } else if (for_file || !job_.settings.drops_large_results ||
                 (whole_fits && job_.settings.ranks.count == 1)) {
        return cat(quote(name), " must be whole to be ", for_file ? "written so" : "printed",
                   ", which it need not be for a .npy file");
      }
    }
  }
  return "";
}

void ChunkedJob::prepare(Pipeline& pipeline) {
  const auto choose = [&] {
    Options options = options_of(pipeline);
    options.device = pipeline.device();
    chunked_ = streaming::ChunkedRun::choose(job_.graph, options, demands(pipeline));
  };
  try {
    choose();
  } catch (const Error&) {
    // A pipe that cannot be cut may still be short enough to hold, along with a copy.
    const std::vector<Dims> assumed = job_.shapes();
    const std::int64_t most =
        job_.settings.memory > 0 ? job_.settings.memory : streaming::spare_host_memory();
    for (const auto& reader : job_.readers) reader->look_for_end(most / 3);
    if (job_.shapes() == assumed) throw;
    choose();
  }
  for (std::size_t source = 0; source < job_.sources.size() && job_.settings.memory > 0; ++source) {
    if (chunked_ && job_.readers[source]->parses_text() &&
        job_.input_index(source) < job_.graph.inputs.size()) {
      // Each chunk of columns would parse all of the text again.
      const Chunking& chunking = chunked_->chunking();
      if (chunking.of(chunking.typed.inputs[job_.input_index(source)].expr).axis > 0)
        job_.readers[source]->read_all();
    }
    const Array& held = job_.readers[source]->held().values;
    if (!held || bytes_of(held.view()) <= job_.settings.memory) continue;
    warn(pipeline, cat(job_.sources[source].spec,
                       " was read whole, beyond --memory: only raw files, .npy files in C order, "
                       "and the rows of CSV files (not UTF-16, piped or copied to an output) are "
                       "read in chunks"));
  }
}

Results ChunkedJob::run(std::vector<NamedArray>& inputs) {
  const Chunking& chunking = chunked_->chunking();
  const Ranks& ranks = job_.settings.ranks;
  streaming::Traffic traffic{.sources = std::vector<streaming::Source>(job_.graph.inputs.size()),
                             .rows = chunked_->share_of(ranks.rank, ranks.count),
                             .ranks = ranks,
                             .fails_alone = true};
  if (chunking.request.open_ended) traffic.rows.end = INT64_MAX;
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
    traffic.sources[job_.input_index(source)] =
        inputs.back().values ? streaming::source_of(inputs.back().values.view())
                             : streaming::Source{read, reader.in_order()};
  }
  traffic.sinks = job_.outputs.start_streams(chunking, kept_, ranks, inputs);
  std::vector<Array> whole(kept_.size());
  for (std::size_t output = 0; output < kept_.size(); ++output) {
    if (!kept_[output]) continue;
    const Expr& result = chunking.typed.outputs[output].expr;
    whole[output] = Array(result.type(), sample_of(result.shape()));
    std::memset(whole[output].view().data, 0, bytes_of(whole[output].view()));
    traffic.sinks[output] = streaming::sink_of(whole[output].view());
  }

  traffic.progress = [&](double share, std::int64_t bytes) {
    if (!job_.settings.on_progress) return;
    job_.settings.on_progress(chunking.request.open_ended ? std::nullopt : std::optional(share),
                              bytes);
  };
  const std::vector<Array> merged = chunked_->run(traffic, lanes_);
  job_.outputs.end_streams(chunking, traffic.rows.end);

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
