#include "cli/commands/chunk_plan.h"

#include "core/base/text.h"
#include "planner/explain/json.h"
#include "runtime/files/chunked_job.h"
#include "runtime/inspect/inspect.h"
#include "runtime/streaming/budget.h"

namespace perch::cli {
namespace {

using streaming::ChunkedRun;

// The nodes that each pass merges, and the outputs that it writes.
std::string passes_text(const ChunkedRun& run) {
  const Chunking& chunking = run.chunking();
  const auto rows = [](std::int64_t count) { return count == 1 ? "row" : "rows"; };
  std::string text;
  for (int index = 0; index < chunking.passes; ++index) {
    const ChunkPass& pass = run.pass(index);
    std::vector<std::string> deeds;
    const auto list = [&](std::string_view verb, const std::vector<ExprId>& ids) {
      std::vector<std::string> names;
      for (const ExprId id : ids) {
        const std::int32_t owner = (*chunking.typed.pool)[id].owner;
        if (owner < 0 || (!names.empty() && names.back() == chunking.graph.nodes[owner].name))
          continue;
        names.push_back(chunking.graph.nodes[owner].name);
      }
      if (!names.empty()) deeds.push_back(cat(verb, ' ', join(names, ", ")));
    };
    list("merges", pass.merges);
    list("carries the total of", pass.carries);
    if (pass.history > 0)
      deeds.push_back(cat("keeps ", pass.history, " earlier ", rows(pass.history)));
    if (pass.ahead > 0) deeds.push_back(cat("reads ", pass.ahead, " later ", rows(pass.ahead)));
    for (const std::size_t output : pass.outputs) {
      deeds.push_back(cat("writes ", chunking.graph.outputs[output].name));
    }
    text += cat("  pass ", index + 1, ": ", join(deeds, "; "), '\n');
  }
  return text;
}

struct Division {
  std::unique_ptr<ChunkedRun> run;  // null for one whole run
  std::int64_t bytes = 0;
  std::int64_t chunks = 1;
  int passes = 1;
};

// `query` has one architecture at most.
Division division_of(const Pipeline& pipeline, const PlanQuery& query,
                     const files::JobSettings& settings) {
  const Graph graph = files::needed_graph(pipeline);
  std::vector<std::optional<Dims>> given;
  for (const Input& input : graph.inputs) {
    const auto shape = query.shapes.find(input.name);
    given.push_back(shape == query.shapes.end() ? std::nullopt : std::optional(shape->second));
  }
  streaming::Demands demands;
  for (const TypedInput& input : elaborate(graph, given).inputs) {
    demands.shapes.push_back(sample_of(input.expr.shape()));
  }
  Options options = options_of(pipeline);
  if (!query.archs.empty()) options.arch = query.archs[0];
  const auto footprint = streaming::footprint_of(make_pipeline(graph, options), demands.shapes);
  demands.memory = settings.memory;
  demands.whole_bytes = footprint.total();
  demands.overlap_pays = footprint.ports >= streaming::least_bytes_to_overlap;
  files::apply_split(graph, settings.split, demands);
  Division division{ChunkedRun::choose(graph, options, demands), footprint.total()};
  if (const ChunkedRun* run = division.run.get()) {
    division.bytes = run->bytes_used();
    division.chunks = (run->chunking().rows - 1) / run->chunk_rows() + 1;
    division.passes = run->chunking().passes;
  }
  return division;
}

Json division_json(const Division& division) {
  Json json = Json::object().set("chunks", division.chunks).set("passes", division.passes);
  if (division.run) {
    json.set("axis", division.run->chunking().request.axis);
    json.set("chunk_rows", division.run->chunk_rows());
  }
  return json.set("bytes", division.bytes);
}

std::string division_text(const Division& division) {
  const auto& [run, bytes, chunks, passes] = division;
  if (!run) return cat("1 chunk and 1 pass, in ", bytes_text(bytes), '\n');
  return cat(chunks, " chunks of ", run->chunk_rows(), " rows along axis ",
             run->chunking().request.axis, ", ", passes, passes == 1 ? " pass" : " passes", ", in ",
             bytes_text(bytes), '\n', passes_text(*run));
}

}  // namespace

std::string chunked_plan(const Pipeline& pipeline, const PlanQuery& query,
                         const files::JobSettings& settings) {
  std::vector<PlanQuery> each(std::max<std::size_t>(query.archs.size(), 1), query);
  for (std::size_t at = 0; at < query.archs.size(); ++at) each[at].archs = {query.archs[at]};
  if (query.format == "json") {
    std::vector<Json> plans;
    for (const PlanQuery& one : each) {
      plans.push_back(Json::parse(pipeline.plan(one)));
      plans.back().set("streaming", division_json(division_of(pipeline, one, settings)));
    }
    return (plans.size() == 1 ? plans[0] : Json(plans)).text(2) + '\n';
  }
  std::string plan = pipeline.plan(query);
  if (query.format != "text") return plan;
  for (const PlanQuery& one : each) {
    plan +=
        cat("\nWithin ", bytes_text(settings.memory), each.size() > 1 ? " on " + one.archs[0] : "",
            ": ", division_text(division_of(pipeline, one, settings)));
  }
  return plan;
}

}  // namespace perch::cli
