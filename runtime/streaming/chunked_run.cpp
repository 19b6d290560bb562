#include "runtime/streaming/chunked_run.h"

#include <cstring>

#include "core/base/system/stop.h"
#include "core/elaborate/elaborate.h"
#include "planner/chunks/cut_graph.h"
#include "runtime/streaming/pass/pass_run.h"
#include "runtime/streaming/ranks.h"
#include "runtime/streaming/run_planning.h"

namespace perch::streaming {
namespace {

std::vector<Array> empty_totals(const ChunkPass& pass) {
  std::vector<Array> totals;
  for (const Carry& carry : pass.carries) {
    const View& total = totals.emplace_back(carry.type, carry.shape).view();
    const Word nothing = carry.combiner ? empty_result(*carry.combiner, carry.type) : 0;
    for (std::int64_t at = 0, size = total.size(); at < size; ++at) {
      store_word(total.data, total.type, at, nothing);
    }
  }
  return totals;
}

// The state of one run, from pass to pass.
class RunState {
 public:
  RunState(const Device& device, const ChunkPlan& chunks, RunIo& io,
           std::vector<ChunkBuffer>& buffers)
      : device_(device),
        chunks_(chunks),
        io_(io),
        buffers_(buffers),
        whole_inputs_(chunks.inputs.size()),
        merged_(chunks.merges.size()) {
    for (const ChunkPass& pass : chunks.passes) trips_ += 1 + rehearsals_of(pass);
  }

  void run_and_merge(const ChunkPass& pass, PassRunners& runners) {
    std::vector<Array> totals = totals_before_own_rows(pass, runners);
    const std::vector<Merger> mergers = run_once(pass, runners, io_.writers, totals);
    for (std::size_t at = 0; at < mergers.size(); ++at) {
      const Merge& merge = chunks_.merges[pass.merges[at]];
      merged_[pass.merges[at]] =
          merge.collected ? mergers[at].result() : merge_ranks(merge, mergers[at]);
    }
  }

  std::vector<Array> finish(PassRunners& runners) {
    std::vector<Array> outputs;
    outputs.reserve(chunks_.outputs.size());
    for (const CutPort& port : chunks_.outputs) {
      outputs.push_back(port.collected ? merged_[*port.collected] : Array());
    }
    if (chunks_.epilogue.plan) all_or_none(io_.ranks, [&] { run_epilogue(runners, outputs); });
    return outputs;
  }

 private:
  [[nodiscard]] Merger merger_for(const Merge& merge) const {
    return Merger(chunks_.graph->pool(), merge.expr);
  }

  [[nodiscard]] int rehearsals_of(const ChunkPass& pass) const {
    return io_.ranks.count > 1 ? pass.carry_depth : 0;
  }

  // A rank's running sums start from those of the ranks before it. Each rehearsal of the pass gets
  // them right for one more sum in a chain of sums.
  std::vector<Array> totals_before_own_rows(const ChunkPass& pass, PassRunners& runners) {
    std::vector<Array> starts = empty_totals(pass);
    const std::vector<ElementWriter> nowhere(io_.writers.size());
    for (int rehearsal = 0; rehearsal < rehearsals_of(pass); ++rehearsal) {
      std::vector<Array> gains = empty_totals(pass);
      static_cast<void>(run_once(pass, runners, nowhere, starts, gains));
      starts = empty_totals(pass);
      const std::vector<std::vector<Array>> all = gather(io_.ranks, gains);
      for (const std::vector<Array>& earlier : std::span(all).first(io_.ranks.rank)) {
        for (std::size_t at = 0; at < starts.size(); ++at) {
          add_totals(pass.carries[at].combiner, starts[at].view(), earlier[at].view());
        }
      }
    }
    return starts;
  }

  std::vector<Merger> run_once(const ChunkPass& pass, PassRunners& runners,
                               std::span<const ElementWriter> writers, std::vector<Array>& totals,
                               std::span<Array> gains = {}) {
    std::vector<Merger> mergers;
    mergers.reserve(pass.merges.size());
    for (const std::size_t merge : pass.merges)
      mergers.push_back(merger_for(chunks_.merges[merge]));
    const auto rows = static_cast<double>(io_.rows.end - io_.rows.begin);
    const auto progress = [&](std::int64_t done, std::int64_t bytes) {
      const double share = (trips_done_ + static_cast<double>(done) / rows) / trips_;
      if (io_.progress) io_.progress(share, bytes);
    };
    all_or_none(io_.ranks, [&] {
      const std::vector<View> fixed = fixed_inputs(pass);
      run_pass({device_, chunks_, pass, runners, io_.readers, writers, io_.values, io_.rows, fixed,
                totals, gains, mergers, progress},
               buffers_);
    });
    ++trips_done_;
    return mergers;
  }

  [[nodiscard]] Array merge_ranks(const Merge& merge, const Merger& own) const {
    Merger all = merger_for(merge);
    std::vector<Array> own_partial;
    if (own.partial()) own_partial.push_back(own.partial());
    for (const std::vector<Array>& partial : gather(io_.ranks, own_partial)) {
      if (!partial.empty()) all.add(partial[0].view());
    }
    return all.result();
  }

  void run_epilogue(PassRunners& runners, std::vector<Array>& outputs) {
    const ChunkPass& epilogue = chunks_.epilogue;
    std::vector<View> arrays = fixed_inputs(epilogue);
    PlanRunner& runner = runners.bind(0, arrays, 0);
    for (std::size_t at = 0; at < epilogue.outputs.size(); ++at) {
      const View& room = runner.outputs()[at];
      outputs[epilogue.outputs[at]] = Array(room.type, room.shape);
      arrays.push_back(outputs[epilogue.outputs[at]].view());
    }
    runners.run(0, runner, arrays, io_.values, {}, nullptr);
    for (std::size_t at = 0; at < epilogue.outputs.size(); ++at) {
      Array& output = outputs[epilogue.outputs[at]];
      View kept = output.view();
      kept.shape = runner.output_shape(at);
      if (kept.shape != output.shape()) output = Array::copy_of(kept);
    }
  }

  // One for each of the pass's inputs and earlier results. Those that are cut have no data.
  std::vector<View> fixed_inputs(const ChunkPass& pass) {
    std::vector<View> views;
    for (const std::size_t input : pass.inputs) {
      const CutPort& port = chunks_.inputs[input];
      const ElementReader& reader = io_.readers[input];
      View array{const_cast<void*>(reader.dense), port.type, port.shape};
      if (!port.is_cut() && reader.dense == nullptr) {
        Array& whole = whole_inputs_[input];
        if (!whole) {
          whole = Array(array.type, array.shape);
          reader.read(0, array.size(), whole.view().data);
        }
        array = whole.view();
      }
      views.push_back(array);
    }
    for (const std::size_t result : pass.results) views.push_back(merged_[result].view());
    return views;
  }

  const Device& device_;
  const ChunkPlan& chunks_;
  RunIo& io_;
  std::vector<ChunkBuffer>& buffers_;
  std::vector<Array> whole_inputs_;  // those that are not cut, once they are read
  std::vector<Array> merged_;
  int trips_ = 0;  // over the rows: the passes and their rehearsals
  int trips_done_ = 0;
};

}  // namespace

std::unique_ptr<ChunkedRun> ChunkedRun::plan(const SharedState& shared, const Graph& graph,
                                             std::span<const Dims> shapes,
                                             const ChunkRequest& request) {
  const std::vector<std::optional<Dims>> given(shapes.begin(), shapes.end());
  Plan plan = make_plan(elaborate(graph, given, shared.request.passes.share),
                        shared.device.target(), shared.request);
  add_chunks(plan, shared, graph, shapes, request);
  if (const std::optional<Error>& refusal = plan.chunks->refusal) throw Error(*refusal);
  return plan.chunks->is_cut() ? std::make_unique<ChunkedRun>(shared, plan.chunks) : nullptr;
}

ChunkedRun::ChunkedRun(const SharedState& shared, std::shared_ptr<const ChunkPlan> chunks)
    : shared_(shared), chunks_(std::move(chunks)), epilogue_(shared, *chunks_, chunks_->epilogue) {
  for (const ChunkPass& pass : chunks_->passes) passes_.emplace_back(shared, *chunks_, pass);
}

std::vector<Array> ChunkedRun::run(RunIo& io, std::vector<ChunkBuffer>& buffers) {
  const StopScope stoppable(shared_.options.should_stop);
  RunState state(shared_.device, *chunks_, io, buffers);
  for (std::size_t at = 0; at < passes_.size(); ++at) {
    state.run_and_merge(chunks_->passes[at], passes_[at]);
  }
  return state.finish(epilogue_);
}

}  // namespace perch::streaming
