#include "runtime/streaming/chunked_run.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "runtime/streaming/ranks.h"
#include "runtime/streaming/sweep.h"

namespace perch::streaming {
namespace {

std::vector<Array> zero_totals(const ChunkPass& pass) {
  std::vector<Array> totals;
  for (const Input& input : std::span(pass.graph.inputs).last(pass.carries.size())) {
    Dims shape;
    for (const DeclaredAxis& axis : input.shape.value()) shape.push_back(axis.extent);
    const View& total = totals.emplace_back(input.type, shape).view();
    std::memset(total.data, 0, bytes_of(total));
  }
  return totals;
}

// The state of one run, from pass to pass.
class Passes {
 public:
  Passes(const ChunkedRun& run, Traffic& traffic, std::vector<Lane>& lanes, int sweeps)
      : run_(run), chunking_(run.chunking()), traffic_(traffic), lanes_(lanes), sweeps_(sweeps) {}

  void sweep(PassRunner& runner) {
    const ChunkPass& pass = runner.pass;
    const Ranks& ranks = traffic_.ranks;
    // A rank's running sums start from those of the ranks before it. Each rehearsal gets them
    // right for one more sum in a chain of sums.
    std::vector<Array> starts = zero_totals(pass);
    const std::vector<Sink> nowhere(traffic_.sinks.size());
    for (int rehearsal = 0; ranks.count > 1 && rehearsal < pass.carry_depth; ++rehearsal) {
      std::vector<Array> gains;
      gains.reserve(starts.size());
      for (const Array& start : starts) gains.push_back(Array::copy_of(start.view()));
      static_cast<void>(sweep_once(runner, nowhere, gains));
      for (std::size_t at = 0; at < gains.size(); ++at) {
        combine(Prim::sub, gains[at].view(), starts[at].view());
      }
      starts = zero_totals(pass);
      const std::vector<std::vector<Array>> all = gather(ranks, gains);
      for (const std::vector<Array>& earlier : std::span(all).first(ranks.rank)) {
        for (std::size_t at = 0; at < starts.size(); ++at) {
          combine(Prim::add, starts[at].view(), earlier[at].view());
        }
      }
    }

    const std::vector<Merger> mergers = sweep_once(runner, traffic_.sinks, starts);
    for (std::size_t at = 0; at < mergers.size(); ++at) {
      if (chunking_.cuts[pass.merges[at]].collected) {
        results_[pass.merges[at]] = mergers[at].result();
        continue;
      }
      Merger all((*chunking_.typed.pool)[pass.merges[at]]);
      for (const std::vector<Array>& parts : gather(ranks, mergers[at].parts())) {
        std::vector<View> views;
        views.reserve(parts.size());
        for (const Array& part : parts) views.push_back(part.view());
        if (!views.empty()) all.add(views);
      }
      results_[pass.merges[at]] = all.result();
    }
  }

  std::vector<Array> finish(PassRunner& runner) {
    std::vector<Array> outputs(chunking_.typed.outputs.size());
    for (std::size_t at = 0; at < outputs.size(); ++at) {
      const Expr& output = chunking_.typed.outputs[at].expr;
      if (chunking_.of(output).collected) outputs[at] = results_.at(output.id());
    }
    if (runner.pass.outputs.empty()) return outputs;
    together([&] {
      std::vector<NamedView> inputs;
      for (const View& array : fixed_inputs(runner.pass)) {
        inputs.push_back({runner.pass.graph.inputs[inputs.size()].name, array});
      }
      auto output = runner.pass.outputs.begin();
      for (const Results::Entry& result : runner.pipelines[0].run(inputs)) {
        outputs[*output++] = result.array;
      }
    });
    return outputs;
  }

 private:
  void together(const std::function<void()>& work) const {
    traffic_.fails_alone ? work() : all_or_none(traffic_.ranks, work);
  }

  std::vector<Merger> sweep_once(PassRunner& runner, std::span<const Sink> sinks,
                                 std::vector<Array>& totals) {
    std::vector<Merger> mergers;
    mergers.reserve(runner.pass.merges.size());
    for (const ExprId id : runner.pass.merges) mergers.emplace_back((*chunking_.typed.pool)[id]);
    const auto rows = static_cast<double>(traffic_.rows.end - traffic_.rows.begin);
    const auto progress = [&](std::int64_t done, std::int64_t bytes) {
      const double share = (swept_ + static_cast<double>(done) / rows) / sweeps_;
      if (traffic_.progress) traffic_.progress(share, bytes);
    };
    together([&] {
      const std::vector<View> fixed = fixed_inputs(runner.pass);
      carry_out(
          {run_, runner, traffic_.sources, sinks, traffic_.rows, fixed, totals, mergers, progress},
          lanes_);
    });
    ++swept_;
    return mergers;
  }

  std::vector<View> fixed_inputs(const ChunkPass& pass) {
    std::vector<View> views;
    for (const std::size_t input : pass.inputs) {
      const Expr& leaf = chunking_.typed.inputs[input].expr;
      const Source& source = traffic_.sources[input];
      View array{const_cast<void*>(source.dense), leaf.type(), sample_of(leaf.shape())};
      if (chunking_.of(leaf).axis == uncut && source.dense == nullptr) {
        Array& whole = results_[leaf.id()];
        if (!whole) {
          whole = Array(array.type, array.shape);
          source.read(0, array.size(), whole.view().data);
        }
        array = whole.view();
      }
      views.push_back(array);
    }
    for (const ExprId result : pass.results) views.push_back(results_.at(result).view());
    return views;
  }

  const ChunkedRun& run_;
  const Chunking& chunking_;
  Traffic& traffic_;
  std::vector<Lane>& lanes_;
  std::map<ExprId, Array> results_;  // merged, or read whole
  int sweeps_;
  int swept_ = 0;
};

}  // namespace

void ChunkedRun::set_values(const Graph& graph) {
  for (PassRunner& runner : runners_) {
    for (Pipeline& pipeline : runner.pipelines) {
      for (const Parameter& parameter : graph.parameters) {
        if (parameter.value) pipeline.set(parameter.name, parameter.value.view());
      }
    }
  }
}

std::vector<Array> ChunkedRun::run(Traffic& traffic, std::vector<Lane>& lanes) {
  const auto sweeping = std::span(runners_).first(runners_.size() - 1);
  int sweeps = 0;
  for (const PassRunner& runner : sweeping) {
    sweeps += 1 + (traffic.ranks.count > 1 ? runner.pass.carry_depth : 0);
  }
  Passes passes(*this, traffic, lanes, sweeps);
  for (PassRunner& runner : sweeping) passes.sweep(runner);
  return passes.finish(runners_.back());
}

}  // namespace perch::streaming
