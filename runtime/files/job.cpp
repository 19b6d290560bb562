#include "runtime/files/job.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/elaborate/elaborate.h"
#include "planner/plan/chunk_axis.h"
#include "runtime/files/chunked_job.h"
#include "runtime/files/frames.h"
#include "runtime/streaming/ranks.h"

namespace perch::files {
namespace {

// A pipe that ends this soon is treated as a file.
constexpr std::int64_t short_pipe_bytes = 1 << 20;

// A CSV file is read whole if it is this small, or takes this share of the memory at most: its
// values may take four times the room of its text.
constexpr std::int64_t small_text_bytes = 1 << 20;
constexpr std::int64_t text_shares = 5;

// 0 unless the inputs that are sounds agree on one.
int sample_rate_of(const Job& job) {
  int rate = 0;
  for (const auto& reader : job.readers) {
    if (reader->sample_rate() == 0) continue;
    if (rate != 0 && rate != reader->sample_rate()) return 0;
    rate = reader->sample_rate();
  }
  return rate;
}

void settle_key_orders(Job& job, const std::vector<NamedArray>& inputs) {
  // In a run by frames, the rows of every output are its frames.
  if (job.outputs.keys().empty() || !job.settings.frames.empty()) return;
  const std::vector<Dims> expected = job.shapes();
  std::vector<std::optional<Dims>> shapes(expected.begin(), expected.end());
  for (const NamedArray& input : inputs) {
    const std::size_t at =
        std::ranges::find(job.graph.inputs, input.name, &Input::name) - job.graph.inputs.begin();
    if (input.values && at < shapes.size()) shapes[at] = input.values.shape();  // as of a pipe
  }
  const TypedGraph typed = elaborate(job.graph, shapes);
  for (TextKeys& keys : job.outputs.keys()) keys.orders = find_key_orders(typed, keys.input);
}

}  // namespace

Job::Job(const Pipeline& pipeline, std::vector<InputSource> input_sources,
         std::span<const NamedFile> output_files, JobSettings job_settings)
    : settings(std::move(job_settings)),
      graph(needed_graph(pipeline)),
      sources(std::move(input_sources)),
      outputs(pipeline, sources, output_files) {
  graph.runs_once = settings.frames.empty();
  const std::set<std::string> keys = names_used_as_keys(graph);
  for (InputSource& source : sources) {
    // What an input declares is the shape of one frame.
    auto& declared = source.input.shape;
    if (has_frames(source) && declared) declared->insert(declared->begin(), DeclaredAxis());
    source.is_key = keys.contains(source.input.name);
    source.is_for_image = outputs.has_image();
    const bool may_stream =
        settings.memory > 0 && !outputs.copies_text() && !passes_through(source);
    readers.push_back(
        open_input(source, may_stream ? std::max(small_text_bytes, settings.memory / text_shares)
                                      : INT64_MAX));
    if (!has_frames(source)) {
      readers.back()->look_for_end(short_pipe_bytes);
    } else if (declared_shape_of(*readers.back(), source.input).empty()) {
      fail(fmt::format("{} is one number, so it has no frames", quote(source.input.name)));
    }
    if (const LabelledArray& held = readers.back()->held(); !held.keys.empty()) {
      outputs.add_keys({source.input.name, held.labels[0], held.keys});
    }
  }
}

bool Job::has_frames(const InputSource& source) const {
  return std::ranges::count(settings.frames, source.input.name) > 0;
}

std::int64_t Job::runs() const {
  for (std::size_t source = 0; source < sources.size(); ++source) {
    if (!has_frames(sources[source]) || readers[source]->is_open_ended()) continue;
    return declared_shape_of(*readers[source], sources[source].input)[0];
  }
  return settings.frames.empty() ? 1 : unknown_rows;
}

bool Job::passes_through(const InputSource& source) const {
  const auto is_it = [&](const Output& output) { return output.name == source.input.name; };
  return outputs.holds(source.input.name) &&
         std::none_of(graph.outputs.begin(), graph.outputs.end(), is_it);
}

std::size_t Job::input_index(std::size_t source) const {
  const auto is_it = [&](const Input& input) { return input.name == sources[source].input.name; };
  return std::find_if(graph.inputs.begin(), graph.inputs.end(), is_it) - graph.inputs.begin();
}

std::vector<Dims> Job::shapes() const {
  std::vector<Dims> shapes(graph.inputs.size());
  for (std::size_t source = 0; source < sources.size(); ++source) {
    if (input_index(source) == shapes.size()) continue;
    Dims& shape = shapes[input_index(source)];
    shape = declared_shape_of(*readers[source], sources[source].input);
    if (readers[source]->is_open_ended()) shape[0] = unknown_rows;
    if (has_frames(sources[source])) shape = frame_shape(shape);
  }
  return shapes;
}

Results run_job(Job& job, Pipeline& pipeline, ChunkedJob* chunks) {
  const auto warn_once = [&](const std::string& message) {
    if (job.settings.ranks.rank == 0) warn(pipeline, message);
  };
  job.outputs.settle_sample_rates(sample_rate_of(job), warn_once);
  std::vector<NamedArray> inputs;
  Results results;
  std::int64_t bytes = 0;  // that no chunk has reported
  if (chunks != nullptr) {
    results = chunks->run(inputs);
  } else if (!job.settings.frames.empty()) {
    results = run_frames(job, pipeline, inputs);
  } else {
    for (const auto& reader : job.readers) {
      inputs.push_back(read_input(job.sources[inputs.size()], *reader));
    }
    const std::vector<NamedView> views = views_of(inputs);
    for (const NamedView& input : views) bytes += streaming::bytes_of(input.view);
    results = pipeline.run(views);
    if (job.settings.profile) {
      Pipeline timed = pipeline;  // whose code is now loaded
      set_profiler(timed, job.settings.profile);
      static_cast<void>(timed.run(views));
    }
  }
  streaming::all_or_none(job.settings.ranks, [&] {
    if (job.settings.ranks.rank == 0) {
      settle_key_orders(job, inputs);
      job.outputs.write(results, inputs, warn_once);
    }
    job.settings.on_progress(1.0, bytes);  // the caller's last chance to stop
  });
  job.outputs.commit(job.settings.ranks);
  std::vector<Results::Entry> unwritten;
  for (const Results::Entry& result : results) {
    if (!job.outputs.holds(result.name)) unwritten.push_back(result);
  }
  return Results(std::move(unwritten));
}

}  // namespace perch::files
