#include "runtime/streaming/host_runs.h"

#include <algorithm>
#include <cstring>

#include "core/base/text.h"
#include "runtime/engine/engine.h"
#include "runtime/ports/overlap.h"
#include "runtime/streaming/budget.h"
#include "runtime/streaming/chunked_run.h"
#include "runtime/streaming/ranks.h"

namespace perch::streaming {
namespace {

std::int64_t row_elements(const Dims& shape) {
  return View{.shape = Dims(std::span(shape.begin() + 1, shape.end()))}.size();
}

bool writes_over_an_input(std::span<const View> inputs, std::span<const View> outputs) {
  return std::any_of(inputs.begin(), inputs.end(), [&](const View& input) {
    return std::any_of(outputs.begin(), outputs.end(),
                       [&](const View& output) { return overlap(input, output); });
  });
}

// Finds the inputs that the ranks hold rows of, and gives them the shapes of the whole.
RowRange join_ranks(const Ranks& ranks, const Graph& graph, Demands& demands) {
  std::vector<Dims>& shapes = demands.shapes;
  Array mine(Type::i64, {std::ssize(shapes)});
  for (std::size_t at = 0; at < shapes.size(); ++at) {
    const auto& declared = graph.inputs[at].shape;
    const bool has_rows = !shapes[at].empty() && (!declared || (*declared)[0].extent < 0);
    static_cast<std::int64_t*>(mine.view().data)[at] = has_rows ? shapes[at][0] : 0;
  }
  std::vector<std::vector<std::int64_t>> rows(shapes.size());  // by input, then rank
  std::vector<std::int64_t> totals(shapes.size());
  std::size_t lead = 0;
  for (const std::vector<Array>& given : gather(ranks, std::vector{mine})) {
    const auto extents = given[0].to_vector<std::int64_t>();
    for (std::size_t at = 0; at < shapes.size(); ++at) {
      rows[at].push_back(extents.at(at));
      totals[at] += extents[at];
    }
  }
  const auto elements = [&](std::size_t at) {
    return totals[at] == 0 ? 0 : totals[at] * row_elements(shapes[at]);
  };
  for (std::size_t at = 0; at < shapes.size(); ++at) {
    if (elements(at) > elements(lead)) lead = at;
  }
  if (shapes.empty() || elements(lead) == 0) fail("no rank has any rows to run on");
  for (std::size_t at = 0; at < shapes.size(); ++at) {
    if (rows[at] != rows[lead]) continue;
    demands.inputs.push_back(at);
    shapes[at][0] = totals[lead];
  }
  demands.axis = 0;
  demands.across_ranks = true;
  RowRange own;
  for (const std::int64_t count : std::span(rows[lead]).first(ranks.rank + 1)) {
    own = {own.end, own.end + count};
  }
  return own;
}

// A rank's rows, after the `history` rows before them, which other ranks hold.
Source with_history(const Ranks& ranks, const View& array, RowRange own, std::int64_t history) {
  const std::int64_t row = row_elements(array.shape);
  const auto element = static_cast<std::int64_t>(size_of(array.type));
  const std::int64_t origin = own.begin * row;
  const Source mine = source_of(array, origin);
  const std::int64_t last = std::min(history, own.end - own.begin) * row;
  std::string tail(last * element, '\0');
  mine.read(own.end * row - last, last, tail.data());
  const std::vector<std::string> tails = gather(ranks, tail);
  const std::string before = join(std::span(tails).first(ranks.rank), "");
  return {[=](std::int64_t first, std::int64_t count, void* into) {
    const std::int64_t early = std::max<std::int64_t>(origin - first, 0);
    before.copy(static_cast<char*>(into), early * element, before.size() - early * element);
    mine.read(first + early, count - early, static_cast<char*>(into) + early * element);
    return count;
  }};
}

}  // namespace

class HostRuns::State {
 public:
  // Brings the choice up to date with the call, and returns this rank's rows.
  RowRange prepare(detail::Engine& engine, std::span<const View> inputs, bool in_place) {
    const Ranks& ranks = engine.shared().options.ranks;
    const ParameterSet& parameters = engine.parameters();
    const Key key{engine.ports().inputs_version(), parameters.layout_version(), in_place};
    const bool same_values = values_version_ == parameters.version();
    const bool holds =
        key == key_ && (same_values || !chunked || chunked->chunking().typed.frozen.empty());
    if (holds && ranks.count == 1 && (same_values || !chunked)) return rows_;

    std::vector<std::size_t> slots;
    const Graph graph =
        graph_for(engine.shared(), parameters, engine.ports().input_arrays(), slots);
    Demands demands;
    for (const View& input : inputs) demands.shapes.push_back(input.shape);
    const RowRange own = ranks.count > 1 ? join_ranks(ranks, graph, demands) : RowRange();
    key_ = {};
    all_or_none(ranks, [&] {
      if (holds && demands.shapes == shapes_ && (ranks.count == 1 || own.begin == rows_.begin)) {
        return chunked->set_values(graph);
      }
      choose(engine.shared(), graph, demands, own, in_place);
    });
    rows_ = ranks.count > 1 || !chunked ? own : chunked->share_of(0, 1);
    shapes_ = demands.shapes;
    values_version_ = parameters.version();
    key_ = key;
    return rows_;
  }

  std::vector<Lane> lanes;
  std::unique_ptr<ChunkedRun> chunked;

 private:
  struct Key {
    std::uint64_t inputs = 0;
    std::uint64_t parameter_shapes = 0;
    bool in_place = false;
    bool operator==(const Key&) const = default;
  };

  void choose(const SharedState& shared, const Graph& graph, Demands demands, RowRange own,
              bool in_place) {
    Options options = shared.options;
    options.device = shared.device.name();
    const bool on_gpu = shared.device.is_gpu();
    const Pipeline whole = make_pipeline(graph, options);
    const Footprint footprint = footprint_of(whole, demands.shapes);
    demands.memory =
        options.memory > 0 ? static_cast<std::int64_t>(options.memory) : spare_memory(whole);
    demands.whole_bytes = on_gpu ? footprint.total() : footprint.between;
    demands.overlap_pays = on_gpu && footprint.ports >= least_bytes_to_overlap &&
                           !shared.uses_thrust && !options.capturable &&
                           !options.allocator.allocate;
    demands.objection = [&](const Chunking& chunking) -> std::string {
      if (in_place) return "an output is written over an input";
      if (!demands.across_ranks) return "";
      if (chunking.sliced) return "a slice or a lookup reaches into the rows of other ranks";
      if (own.begin % chunking.granule != 0) {
        return cat("a reshape needs each rank's rows in multiples of ", chunking.granule);
      }
      const auto has_moved = [&](const auto& port) { return chunking.of(port.expr).axis > 0; };
      if (std::ranges::any_of(chunking.typed.inputs, has_moved) ||
          std::ranges::any_of(chunking.typed.outputs, has_moved)) {
        return "the rows do not stay on the leading axis";
      }
      return "";
    };
    chunked.reset();
    chunked = ChunkedRun::choose(graph, options, demands);
  }

  Key key_;
  std::uint64_t values_version_ = 0;
  std::vector<Dims> shapes_;
  RowRange rows_;
};

HostRuns::HostRuns() = default;
HostRuns::~HostRuns() = default;

bool HostRuns::run(detail::Engine& engine, Stream stream) {
  last_shapes_.clear();
  const SharedState& shared = engine.shared();
  const Ranks& ranks = shared.options.ranks;
  const std::span<const View> arrays = engine.ports().arrays();
  std::int64_t bytes = 0;
  for (const View& array : arrays) {
    if (array.memory == Memory::device) {
      if (ranks.count > 1) fail("a run that ranks share takes host arrays only, and none bound");
      return false;
    }
    bytes += bytes_of(array);
  }
  if (bytes < least_bytes_to_overlap && shared.options.memory == 0 && ranks.count == 1)
    return false;
  const bool on_gpu = shared.device.is_gpu();
  if (on_gpu && cuda::is_capturing(*shared.device.context(), stream)) return false;

  const std::span<const View> outputs = arrays.last(shared.graph.outputs.size());
  const std::span<const View> inputs = arrays.first(arrays.size() - outputs.size());
  if (!state_) state_ = std::make_unique<State>();
  const RowRange rows = state_->prepare(engine, inputs, writes_over_an_input(inputs, outputs));
  if (!state_->chunked) return false;
  if (on_gpu) cuda::synchronize(*shared.device.context(), stream);

  const Chunking& chunking = state_->chunked->chunking();
  Traffic traffic{.rows = rows, .ranks = ranks};
  for (const View& input : inputs) {
    const bool is_shared =
        ranks.count > 1 &&
        chunking.of(chunking.typed.inputs[traffic.sources.size()].expr).axis != uncut;
    traffic.sources.push_back(is_shared
                                  ? with_history(ranks, input, rows, state_->chunked->history())
                                  : source_of(input));
  }
  for (const View& output : outputs) {
    const Cut& cut = chunking.of(chunking.typed.outputs[traffic.sinks.size()].expr);
    const std::int64_t start = cut.axis == 0 ? chunking.position(rows.begin, cut) : 0;
    traffic.sinks.push_back(sink_of(output, start > 0 ? start * row_elements(output.shape) : 0));
  }
  const std::vector<Array> merged = state_->chunked->run(traffic, state_->lanes);
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    View kept = outputs[at];
    if (merged[at]) {
      if (merged[at].size() > kept.size()) {
        fail(cat("output ", quote(shared.graph.outputs[at].name), " needs the shape ",
                 merged[at].shape()));
      }
      if (kept.is_dense()) kept.strides = {};
      kept.shape = merged[at].shape();
      sink_of(kept).write(0, kept.size(), merged[at].view().data);
    }
    last_shapes_.push_back(kept.shape);
  }
  return true;
}

}  // namespace perch::streaming
