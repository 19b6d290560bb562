#include "cli/job.h"

#include <algorithm>
#include <cstring>

#include "cli/print/console.h"
#include "cli/print/progress_bar.h"
#include "cli/print/result_text.h"
#include "cli/print/step_times.h"
#include "core/base/text.h"
#include "runtime/inspect/inspect.h"
#include "runtime/streaming/budget.h"
#include "runtime/streaming/ranks.h"

namespace perch::cli {
namespace {

using streaming::bytes_of;

// A pipe that ends this soon is treated as a file.
constexpr std::int64_t short_pipe_bytes = 1 << 20;

// A CSV file is read whole if it is this small, or takes this share of --memory at most: its values
// may take four times the room of its text.
constexpr std::int64_t small_text_bytes = 1 << 20;
constexpr std::int64_t text_shares = 5;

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

Job::Job(const Pipeline& pipeline, std::vector<InputSource> sources,
         std::span<const std::string> output_flags, JobSettings settings)
    : settings_(std::move(settings)),
      graph_(needed_graph(pipeline)),
      sources_(std::move(sources)),
      files_(pipeline, sources_, output_flags) {
  for (const InputSource& source : sources_) {
    const bool may_stream =
        settings_.memory > 0 && !files_.copies_text() && !passes_through(source);
    readers_.push_back(
        open_input(source, may_stream ? std::max(small_text_bytes, settings_.memory / text_shares)
                                      : INT64_MAX));
    readers_.back()->look_for_end(short_pipe_bytes);
  }
}

// Whether a file takes the input itself, rather than an output of that name.
bool Job::passes_through(const InputSource& source) const {
  const auto is_it = [&](const Output& output) { return output.name == source.input.name; };
  return files_.holds(source.input.name) &&
         std::none_of(graph_.outputs.begin(), graph_.outputs.end(), is_it);
}

// Past the end for a source that only passes through to a file.
std::size_t Job::input_index(std::size_t source) const {
  const auto is_it = [&](const Input& input) { return input.name == sources_[source].input.name; };
  return std::find_if(graph_.inputs.begin(), graph_.inputs.end(), is_it) - graph_.inputs.begin();
}

std::vector<Dims> Job::shapes() const {
  std::vector<Dims> shapes(graph_.inputs.size());
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    if (input_index(source) == shapes.size()) continue;
    Dims& shape = shapes[input_index(source)];
    shape = declared_shape_of(*readers_[source], sources_[source].input);
    if (readers_[source]->is_open_ended()) shape[0] = unknown_rows;
  }
  return shapes;
}

streaming::Demands Job::demands(Pipeline& pipeline) {
  streaming::Demands demands{.shapes = shapes(), .across_ranks = settings_.ranks.count > 1};
  std::vector<NamedView> layouts;
  std::int64_t ports = 0;
  for (const Input& input : graph_.inputs) {
    layouts.push_back({input.name, {.type = input.type, .shape = demands.shapes[layouts.size()]}});
    ports += bytes_of(layouts.back().view);
  }
  for (const Description& output : pipeline.outputs(layouts)) {
    ports += bytes_of({.type = output.type, .shape = output.shape.value()});
  }
  apply_split(graph_, settings_.split, demands);
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    if (!readers_[source]->is_open_ended() || input_index(source) == layouts.size()) continue;
    demands.inputs = {input_index(source)};
    demands.axis = 0;
    demands.open_ended = true;
  }
  const bool is_large = ports >= streaming::least_bytes_to_overlap;
  if (!is_large && settings_.memory == 0 && !demands.across_ranks) return demands;

  memory_ = settings_.memory > 0
                ? settings_.memory
                : std::min(streaming::spare_host_memory(), streaming::spare_memory(pipeline)) /
                      settings_.sharers;
  demands.memory = memory_;
  demands.whole_bytes =
      demands.open_ended
          ? INT64_MAX
          : streaming::footprint_of(make_pipeline(graph_, options_of(pipeline)), demands.shapes)
                .total();
  // The Thrust launcher would spend longer on building each pass.
  demands.overlap_pays = is_large && lower_case(options_of(pipeline).launcher) != "thrust";
  demands.objection = [this, fits = demands.whole_bytes <= memory_](const Chunking& chunking) {
    return objection(chunking, fits);
  };
  return demands;
}

std::string Job::objection(const Chunking& chunking, bool whole_fits) {
  int open_ends = 0;
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    const ArrayReader& reader = *readers_[source];
    const std::string name = quote(sources_[source].input.name);
    if (passes_through(sources_[source]) && !reader.held().values) {
      return cat("the input ", name, " is itself written to a file");
    }
    if (input_index(source) == graph_.inputs.size() || !reader.in_order()) continue;
    const int axis = chunking.of(chunking.typed.inputs[input_index(source)]).axis;
    if (axis > 0 || (axis == 0 && (chunking.passes > 1 || chunking.sliced)) ||
        (reader.is_open_ended() && ++open_ends > 1)) {
      return cat(name, " comes from a pipe, which can be read only once and in order");
    }
  }
  kept_.assign(graph_.outputs.size(), false);
  std::int64_t room = memory_ / 2;
  // Those that a file needs have the first claim on the room.
  for (const bool for_file : {true, false}) {
    for (std::size_t output = 0; output < kept_.size(); ++output) {
      const Expr& result = chunking.typed.outputs[output];
      const std::string& name = graph_.outputs[output].name;
      if (chunking.of(result).axis == uncut || files_.holds(name) != for_file) continue;
      if (for_file && files_.can_stream(name, chunking, settings_.ranks)) continue;
      const std::int64_t bytes =
          bytes_of({.type = result.type(), .shape = sample_of(result.shape())});
      kept_[output] = !chunking.request.open_ended && bytes <= room;
      if (kept_[output]) {
        room -= bytes;
      } else if (for_file || settings_.json || (whole_fits && settings_.ranks.count == 1)) {
        return cat(quote(name), " must be whole to be ", for_file ? "written so" : "printed",
                   ", which it need not be for a .npy file");
      }
    }
  }
  return "";
}

void Job::prepare(Pipeline& pipeline) {
  if (settings_.profile) return;
  const auto choose = [&] {
    Options options = options_of(pipeline);
    options.device = pipeline.device();
    chunked_ = streaming::ChunkedRun::choose(graph_, options, demands(pipeline));
  };
  try {
    choose();
  } catch (const Error&) {
    // A pipe that cannot be cut may still be short enough to hold, along with a copy.
    const std::vector<Dims> assumed = shapes();
    const std::int64_t most =
        settings_.memory > 0 ? settings_.memory : streaming::spare_host_memory();
    for (const auto& reader : readers_) reader->look_for_end(most / 3);
    if (shapes() == assumed) throw;
    choose();
  }
  for (std::size_t source = 0; source < sources_.size() && settings_.memory > 0; ++source) {
    if (chunked_ && readers_[source]->parses_text() && input_index(source) < graph_.inputs.size()) {
      // Each chunk of columns would parse all of the text again.
      const Chunking& chunking = chunked_->chunking();
      if (chunking.of(chunking.typed.inputs[input_index(source)]).axis > 0)
        readers_[source]->read_all();
    }
    const Array& held = readers_[source]->held().values;
    if (!held || bytes_of(held.view()) <= settings_.memory) continue;
    print_warning(cat(
        sources_[source].spec,
        " was read whole, beyond --memory: only raw files, .npy files in C order, "
        "and the rows of CSV files (not UTF-16, piped or copied to an output) are read in chunks"));
  }
}

Results Job::run_chunks(std::vector<NamedArray>& inputs, std::string& notes) {
  const Chunking& chunking = chunked_->chunking();
  const Ranks& ranks = settings_.ranks;
  streaming::Traffic traffic{.sources = std::vector<streaming::Source>(graph_.inputs.size()),
                             .rows = chunked_->share_of(ranks.rank, ranks.count),
                             .ranks = ranks,
                             .fails_alone = true};
  if (chunking.request.open_ended) traffic.rows.end = INT64_MAX;
  for (std::size_t source = 0; source < sources_.size(); ++source) {
    ArrayReader& reader = *readers_[source];
    inputs.push_back(reader.held().values ? read_input(sources_[source], reader)
                                          : NamedArray{sources_[source].input.name});
    if (declared_shape_of(reader, sources_[source].input).size() == 2)
      inputs.back().labels = reader.held().labels;
    if (input_index(source) == graph_.inputs.size()) continue;
    const auto read = [&reader](std::int64_t first, std::int64_t count, void* into) {
      return reader.read(first, count, into);
    };
    traffic.sources[input_index(source)] = inputs.back().values
                                               ? streaming::source_of(inputs.back().values.view())
                                               : streaming::Source{read, reader.in_order()};
  }
  traffic.sinks = files_.start_streams(chunking, kept_, ranks, inputs);
  std::vector<Array> whole(kept_.size());
  for (std::size_t output = 0; output < kept_.size(); ++output) {
    if (!kept_[output]) continue;
    const Expr& result = chunking.typed.outputs[output];
    whole[output] = Array(result.type(), sample_of(result.shape()));
    std::memset(whole[output].view().data, 0, bytes_of(whole[output].view()));
    traffic.sinks[output] = streaming::sink_of(whole[output].view());
  }

  ProgressBar bar(settings_.show_progress);
  traffic.progress = [&](double share, std::int64_t bytes) {
    bar.advance(chunking.request.open_ended ? std::nullopt : std::optional(share), bytes);
  };
  const std::vector<Array> merged = chunked_->run(traffic, lanes_);
  files_.end_streams(chunking, traffic.rows.end);

  std::vector<Results::Entry> entries;
  for (std::size_t output = 0; output < kept_.size(); ++output) {
    const std::string& name = graph_.outputs[output].name;
    if (kept_[output]) merge_rows(ranks, whole[output]);
    if (kept_[output] || merged[output]) {
      entries.push_back({name, kept_[output] ? whole[output] : merged[output]});
    } else if (!files_.holds(name)) {
      notes += cat(name, " is too large to keep; write it with --out ", name, "=FILE.npy\n");
    }
  }
  return Results(std::move(entries));
}

std::string Job::run(Pipeline& pipeline) {
  std::vector<NamedArray> inputs;
  std::string notes;
  Results results;
  if (chunked_) {
    results = run_chunks(inputs, notes);
  } else {
    for (const auto& reader : readers_)
      inputs.push_back(read_input(sources_[inputs.size()], *reader));
    const std::vector<NamedView> views = views_of(inputs);
    results = pipeline.run(views);
    if (settings_.profile) print_aside(step_times(pipeline, views));
  }
  const bool leads = settings_.ranks.rank == 0;
  if (leads) files_.write(results, inputs);
  files_.commit(settings_.ranks);
  if (!leads) return "";
  print_aside(notes);
  std::vector<Results::Entry> unwritten;
  for (const Results::Entry& result : results) {
    if (!files_.holds(result.name)) unwritten.push_back(result);
  }
  return settings_.json ? results_json(unwritten) : results_text(unwritten);
}

}  // namespace perch::cli
