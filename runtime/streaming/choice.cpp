// Whether to run in chunks, along which axis, and how large they are.
#include <algorithm>
#include <thread>
#include <utility>

#include "core/base/text.h"
#include "runtime/engine/engine.h"
#include "runtime/streaming/budget.h"
#include "runtime/streaming/chunked_run.h"

namespace perch::streaming {
namespace {

// Large enough to hide the cost of a launch or a system call, and small enough to stay in a
// cache. It is fixed so that a reduction's bits do not depend on how much memory is free.
constexpr std::int64_t usual_chunk_bytes = std::int64_t{8} << 20;
constexpr int cpu_lanes = 3;  // one reads, one computes and one writes
// Feeding a GPU's link takes many cores' worth of copying into pinned memory.
constexpr int most_gpu_lanes = 16;

std::vector<std::size_t> largest_inputs(const Graph& graph, const std::vector<Dims>& shapes) {
  const auto bytes = [&](std::size_t at) {
    return shapes[at].empty() ? 0 : bytes_of({.type = graph.inputs[at].type, .shape = shapes[at]});
  };
  std::size_t largest = 0;
  for (std::size_t at = 0; at < shapes.size(); ++at) {
    if (bytes(at) > bytes(largest)) largest = at;
  }
  std::vector<std::size_t> inputs;
  for (std::size_t at = 0; at < shapes.size(); ++at) {
    if (bytes(at) > 0 && shapes[at] == shapes[largest]) inputs.push_back(at);
  }
  return inputs;
}

Options options_of_passes(const Graph& graph, Options options) {
  options.memory = 0;
  options.ranks = {};
  options.on_warning = {};  // the whole graph has given them, on the caller's thread
  std::erase_if(options.place, [&](const auto& pin) {
    return std::none_of(graph.parameters.begin(), graph.parameters.end(),
                        [&](const Parameter& parameter) { return parameter.name == pin.first; });
  });
  return options;
}

Error refusal(const Demands& demands, const Span& span, const std::string& reason) {
  if (demands.across_ranks) {
    return {Error::Kind::input, place_of(span), cat(reason, ", so ranks cannot share the run"),
            "run it in one process."};
  }
  if (demands.open_ended) {
    return {Error::Kind::input, place_of(span),
            cat(reason, ", and the pipe is too long to hold within ", bytes_text(demands.memory)),
            "allow it more memory, or save the data to a file first."};
  }
  return {Error::Kind::input, place_of(span),
          cat(reason, ": the run needs ", bytes_text(demands.whole_bytes),
              " of memory, and may use ", bytes_text(demands.memory)),
          "allow it more memory, or run it on less data at a time."};
}

}  // namespace

std::unique_ptr<ChunkedRun> ChunkedRun::choose(const Graph& graph, const Options& options,
                                               const Demands& demands) {
  const bool is_optional = demands.whole_bytes <= demands.memory && !demands.across_ranks;
  if (is_optional && !demands.overlap_pays) return nullptr;
  CutRequest request{demands.shapes, demands.inputs, 0, demands.open_ended};
  if (request.inputs.empty()) request.inputs = largest_inputs(graph, demands.shapes);

  std::vector<Error> refusals;
  const std::size_t rank = request.inputs.empty() ? 0 : demands.shapes[request.inputs[0]].size();
  for (; request.axis < rank; ++request.axis) {
    if (demands.axis.value_or(request.axis) != request.axis) continue;
    if (!demands.axis && demands.shapes[request.inputs[0]][request.axis] == 1) continue;
    const std::shared_ptr<const Chunking> chunking = cut_into_chunks(graph, request);
    // These cost more in chunks than overlapping saves.
    if (is_optional && (chunking->sliced || chunking->collects)) break;
    std::optional<Obstacle> obstacle = chunking->obstacle;
    if (!obstacle && demands.across_ranks) obstacle = chunking->collects;
    if (obstacle) {
      refusals.push_back(refusal(demands, obstacle->span,
                                 cat(quote(obstacle->node), " needs the whole array at once")));
    } else if (const std::string why = demands.objection ? demands.objection(*chunking) : "";
               !why.empty()) {
      refusals.push_back(refusal(demands, {}, why));
    } else if (!is_optional || chunking->passes == 1) {
      auto run = std::make_unique<ChunkedRun>(chunking, options);
      const Device& device = detail::Engine::of(run->runners_[0].pipelines[0]).shared().device;
      const auto cores = static_cast<int>(std::thread::hardware_concurrency());
      int lanes = device.is_gpu() ? std::clamp(cores, cpu_lanes, most_gpu_lanes) : cpu_lanes;
      if (options.allocator.allocate) lanes = 1;  // it need not be safe for other threads
      if (run->fit(demands.memory, lanes)) return run;
      Demands least = demands;
      least.whole_bytes = std::min(run->bytes_used(), demands.whole_bytes);
      least.open_ended = least.across_ranks = false;
      refusals.push_back(refusal(least, {}, "even the smallest chunk is too large"));
    }
    if (is_optional) break;
  }
  if (is_optional) return nullptr;
  throw refusals.empty() ? refusal(demands, {}, "no input has an axis to cut") : refusals[0];
}

ChunkedRun::ChunkedRun(std::shared_ptr<const Chunking> chunking, const Options& options)
    : chunking_(std::move(chunking)) {
  const Options own = options_of_passes(chunking_->graph, options);
  for (ChunkPass& pass : passes_of(chunking_)) {
    runners_.push_back({std::move(pass), {}});
    runners_.back().pipelines.push_back(make_pipeline(runners_.back().pass.graph, own));
  }
}

std::int64_t ChunkedRun::history() const {
  std::int64_t most = 0;
  for (const PassRunner& runner : runners_) most = std::max(most, runner.pass.history);
  return most;
}

std::int64_t ChunkedRun::rows_held(const ChunkPass& pass, std::int64_t own) const {
  return std::min(pass.history + own + pass.ahead, chunking_->padded_rows());
}

void ChunkedRun::check_collected(const ChunkPass& pass, std::span<const Merger> mergers) const {
  for (std::size_t at = 0; at < mergers.size(); ++at) {
    if (std::cmp_less_equal(mergers[at].bytes_collected(), room_to_collect_)) continue;
    const Obstacle node = chunking_->node_of(pass.merges[at]);
    fail(node.span,
         cat(quote(node.node), " keeps more than the ", bytes_text(room_to_collect_),
             " that a run in chunks has for it"),
         "allow it more memory, or mark the elements with where(...) in place of compress.");
  }
}

std::int64_t ChunkedRun::chunk_bytes(std::int64_t rows) const {
  std::int64_t most = 1;
  for (const auto& [pass, pipelines] : runners_) {
    if (pass.graph.outputs.empty()) continue;
    std::vector<Dims> shapes;
    for (const Input& input : pass.graph.inputs) {
      shapes.emplace_back();
      for (const DeclaredAxis& axis : input.shape.value()) {
        shapes.back().push_back(axis.extent >= 0 ? axis.extent : rows_held(pass, rows));
      }
    }
    most = std::max(most, footprint_of(pipelines[0], shapes).total());
  }
  return most;
}

bool ChunkedRun::fit(std::int64_t memory, int most_lanes) {
  const std::int64_t granule = chunking_->granule;
  const std::int64_t granules = chunking_->padded_rows() / granule;
  // A chunk that is nearly all history or rows ahead would make the work grow with their square.
  constexpr std::int64_t most_overlap = 8;
  std::int64_t fewest = 1;
  std::int64_t collectors = 0;
  for (const auto& [pass, pipelines] : runners_) {
    fewest = std::clamp((pass.history + pass.ahead) / most_overlap / granule, fewest, granules);
    collectors += std::count_if(pass.merges.begin(), pass.merges.end(),
                                [&](ExprId id) { return chunking_->cuts[id].collected; });
  }
  // What they keep is held twice at the end.
  const std::int64_t set_aside = collectors > 0 ? memory / 2 : 0;
  room_to_collect_ = collectors > 0 ? set_aside / 2 / collectors : 0;
  memory -= set_aside;
  const std::int64_t least = chunk_bytes(fewest * granule);
  bytes_used_ = collectors > 0 ? 2 * least : least;
  if (least > memory) return false;
  // What no chunk can do without, such as its history, should be the smaller part of it.
  const std::int64_t usual =
      std::max(usual_chunk_bytes, least <= usual_chunk_bytes * 8 ? 4 * least : 0);
  lane_count_ = static_cast<int>(std::clamp<std::int64_t>(memory / least / 2, 1, most_lanes));
  const std::int64_t allowed = std::max(least, std::min(usual, memory / lane_count_));

  const std::int64_t whole = chunk_bytes(chunking_->padded_rows());
  const double each =
      static_cast<double>(std::max<std::int64_t>(whole - least, 1)) / static_cast<double>(granules);
  auto count = static_cast<std::int64_t>(std::clamp(static_cast<double>(allowed - least) / each,
                                                    static_cast<double>(fewest),
                                                    static_cast<double>(granules)));
  constexpr std::int64_t vector_rows = 64;  // keeps the start of each chunk aligned
  if (count > vector_rows && count < granules) count -= count % vector_rows;
  std::int64_t bytes = chunk_bytes(count * granule);
  while (bytes > allowed) bytes = chunk_bytes((count -= (count + 7) / 8) * granule);
  chunk_rows_ = count * granule;
  lane_count_ = static_cast<int>(std::min<std::int64_t>(lane_count_, (granules - 1) / count + 1));
  bytes_used_ = bytes * lane_count_;
  return true;
}

RowRange ChunkedRun::share_of(int rank, int count) const {
  const std::int64_t granules = chunking_->padded_rows() / chunking_->granule;
  const auto start = [&](std::int64_t of) {
    const std::int64_t before = granules / count * of + std::min(granules % count, of);
    return std::min(before * chunking_->granule, chunking_->rows);
  };
  return {start(rank), start(rank + 1)};
}

}  // namespace perch::streaming
