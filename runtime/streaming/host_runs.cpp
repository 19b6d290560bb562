#include "runtime/streaming/host_runs.h"
#include "planner/chunks/cut_graph.h"

#include <algorithm>
#include <cstring>

#include "backends/cuda/device.h"
#include "core/base/text.h"
#include "runtime/ports/overlap.h"
#include "runtime/streaming/chunked_run.h"
#include "runtime/streaming/rank_halo.h"
#include "runtime/streaming/ranks.h"
#include "runtime/streaming/run_planning.h"
#include "runtime/streaming/spare_memory.h"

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
RowRange join_ranks(const Ranks& ranks, const Graph& graph, std::vector<Dims>& shapes,
                    ChunkRequest& request) {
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
  if (elements(lead) == 0) fail("no rank has any rows to run on");
  for (std::size_t at = 0; at < shapes.size(); ++at) {
    if (rows[at] != rows[lead]) continue;
    request.inputs.push_back(at);
    shapes[at][0] = totals[lead];
  }
  request.axis = 0;
  RowRange own;
  for (const std::int64_t count : std::span(rows[lead]).first(ranks.rank + 1)) {
    own = {own.end, own.end + count};
  }
  return own;
}

// Why ranks that each hold their own rows, this one from `first_row` on, cannot run these chunks.
std::string why_ranks_cannot(const ChunkPlan& chunks, std::int64_t first_row) {
  // A rank's part of each output has the shape that its own rows give.
  const auto is_uneven = [&](const CutPort& port) {
    return port.is_cut() && port.cut.extent != port.cut.rate.positions_in(chunks.rows.count);
  };
  if (chunks.rows.count % chunks.rows.granule != 0 ||
      std::ranges::any_of(chunks.inputs, is_uneven) ||
      std::ranges::any_of(chunks.outputs, is_uneven)) {
    return "a slice or padding reaches into the rows of other ranks";
  }
  if (first_row % chunks.rows.granule != 0) {
    return fmt::format("a reshape needs each rank's rows in multiples of {}", chunks.rows.granule);
  }
  const auto has_moved = [](const CutPort& port) { return port.cut.axis > 0; };
  if (std::ranges::any_of(chunks.inputs, has_moved) ||
      std::ranges::any_of(chunks.outputs, has_moved)) {
    return "the rows do not stay on the leading axis";
  }
  return "";
}

void connect_arrays(const ChunkPlan& chunks, std::span<const View> inputs,
                    std::span<const View> outputs, RunIo& io) {
  std::int64_t history = 0;
  std::int64_t ahead = 0;
  for (const ChunkPass& pass : chunks.passes) {
    history = std::max(history, pass.history);
    ahead = std::max(ahead, pass.ahead);
  }
  for (const View& input : inputs) {
    const bool is_shared = io.ranks.count > 1 && chunks.inputs[io.readers.size()].is_cut();
    io.readers.push_back(is_shared ? reader_with_halo(io.ranks, input, io.rows, history, ahead)
                                   : reader_of(input));
  }
  for (const View& output : outputs) {
    const CutAxis& cut = chunks.outputs[io.writers.size()].cut;
    const std::int64_t start = cut.axis == 0 ? chunks.rows.position(io.rows.begin, cut) : 0;
    io.writers.push_back(writer_of(output, start > 0 ? start * row_elements(output.shape) : 0));
  }
}

}  // namespace

// The chunks that were last planned, and the call that they were planned for.
class HostRuns::State {
 public:
  explicit State(const HostRuns& runs)
      : shared_(runs.shared_), parameters_(runs.parameters_), ports_(runs.ports_) {}

  // Brings `chunked` up to date with the call, and returns this rank's rows.
  RowRange prepare(std::span<const View> inputs, bool in_place, const Plan& whole) {
    const Ranks& ranks = shared_.options.ranks;
    const Key key{ports_.inputs_version(), parameters_.layout_version(), in_place, &whole};
    const bool holds = key == key_ && keeps_frozen_values();
    if (holds && ranks.count == 1) return rows_;

    key_ = {};
    if (!holds) graph_ = graph_for(shared_, parameters_, ports_.input_arrays(), slots_);
    ChunkRequest request = request_for(shared_, DataSite::host_arrays);
    std::vector<Dims> shapes;
    shapes.reserve(inputs.size());
    for (const View& input : inputs) shapes.push_back(input.shape);
    // Without an input that has rows, the ranks share those that the pipeline generates.
    const bool are_rows_given = ranks.count > 1 && !std::ranges::all_of(shapes, &Dims::empty);
    request.across_ranks = ranks.count > 1;
    const RowRange own = are_rows_given ? join_ranks(ranks, graph_, shapes, request) : RowRange();
    request.unsupported_reason = [&](const ChunkPlan& chunks, bool) -> std::string {
      if (in_place) return "an output is written over an input";
      return ranks.count > 1 ? why_ranks_cannot(chunks, own.begin) : "";
    };
    all_or_none(ranks, [&] {
      if (holds && shapes == shapes_ && own.begin == rows_.begin) return;
      const auto limit = static_cast<std::int64_t>(shared_.options.memory);
      request.memory = limit > 0 ? limit : spare_memory(shared_.device);
      chunked.reset();
      chunked = ChunkedRun::plan(shared_, graph_, shapes, request);
    });
    rows_ =
        are_rows_given || !chunked ? own : chunked->chunks().rows.share_of(ranks.rank, ranks.count);
    shapes_ = shapes;
    key_ = key;
    return rows_;
  }

  [[nodiscard]] std::vector<ParameterValue> values() const {
    std::vector<ParameterValue> current;
    current.reserve(slots_.size());
    for (const std::size_t slot : slots_) {
      current.push_back({parameters_[slot].value.view().data, parameters_.version(slot)});
    }
    return current;
  }

  std::vector<ChunkBuffer> buffers;
  std::unique_ptr<ChunkedRun> chunked;

 private:
  struct Key {
    std::uint64_t inputs = 0;
    std::uint64_t parameter_shapes = 0;
    bool in_place = false;
    const Plan* whole = nullptr;  // changes with the length of a generated array
    bool operator==(const Key&) const = default;
  };

  [[nodiscard]] bool keeps_frozen_values() const {
    if (!chunked) return true;
    if (!all_hold(chunked->chunks().graph->typed->value_guards, parameters_, slots_)) return false;
    return std::ranges::all_of(chunked->chunks().frozen, [&](std::size_t index) {
      return same_value(graph_.parameters[index], parameters_[slots_[index]]);
    });
  }

  const SharedState& shared_;
  const ParameterSet& parameters_;
  const Ports& ports_;
  Key key_;
  Graph graph_;
  std::vector<std::size_t> slots_;  // of its parameters
  std::vector<Dims> shapes_;
  RowRange rows_;
};

HostRuns::HostRuns(const SharedState& shared, const ParameterSet& parameters, const Ports& ports)
    : shared_(shared), parameters_(parameters), ports_(ports) {}

HostRuns::~HostRuns() = default;

bool HostRuns::run(const Plan& whole, Stream stream) {
  last_shapes_.clear();
  last_chunks_ = 0;
  const Ranks& ranks = shared_.options.ranks;
  const std::span<const View> arrays = ports_.arrays();
  std::int64_t bytes = 0;
  for (const View& array : arrays) {
    if (array.memory == Memory::device) {
      if (ranks.count > 1) fail("a run that ranks share takes host arrays only, and none bound");
      return false;
    }
    bytes += bytes_of(array);
  }
  if (!may_need_chunks(bytes, shared_.options.memory > 0, ranks.count > 1)) return false;
  const Device& device = shared_.device;
  if (device.is_gpu() && cuda::is_capturing(*device.context(), stream)) return false;

  const std::span<const View> outputs = arrays.last(shared_.graph.outputs.size());
  const std::span<const View> inputs = arrays.first(arrays.size() - outputs.size());
  if (!state_) state_ = std::make_unique<State>(*this);
  const RowRange rows = state_->prepare(inputs, writes_over_an_input(inputs, outputs), whole);
  if (!state_->chunked) return false;
  if (device.is_gpu()) device.synchronize(stream);

  RunIo io{.values = state_->values(), .rows = rows, .ranks = ranks};
  io.progress = [&](double, std::int64_t) { ++last_chunks_; };
  connect_arrays(state_->chunked->chunks(), inputs, outputs, io);
  store_merged(state_->chunked->run(io, state_->buffers), outputs);
  const ChunkPlan& chunks = state_->chunked->chunks();
  for (std::size_t at = 0; at < outputs.size() && ranks.count > 1; ++at) {
    const CutAxis& cut = chunks.outputs[at].cut;
    if (cut.axis != 0) continue;
    last_shapes_[at][0] =
        chunks.rows.position(rows.end, cut) - chunks.rows.position(rows.begin, cut);
  }
  return true;
}

void HostRuns::store_merged(const std::vector<Array>& merged, std::span<const View> outputs) {
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    View kept = outputs[at];
    if (merged[at]) {
      if (merged[at].size() > kept.size()) {
        fail(fmt::format("output {} needs the shape {}", quote(shared_.graph.outputs[at].name),
                         merged[at].shape()));
      }
      if (kept.is_dense()) kept.strides = {};
      kept.shape = merged[at].shape();
      writer_of(kept).write(0, kept.size(), merged[at].view().data);
    }
    last_shapes_.push_back(kept.shape);
  }
}

}  // namespace perch::streaming
