#include "cli/chunk_plan.h"

#include "core/text.h"
#include "runtime/inspect.h"
#include "runtime/streaming/budget.h"

namespace perch::cli {
namespace {

using streaming::ChunkedRun;

// The nodes that each pass merges, and the outputs that it writes.
std::string passes_text(const ChunkedRun& run) {
  const Chunking& chunking = run.chunking();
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
    if (pass.history > 0) deeds.push_back(cat("keeps ", pass.history, " earlier rows"));
    for (const std::size_t output : pass.outputs) {
      deeds.push_back(cat("writes ", chunking.graph.outputs[output].name));
    }
    text += cat("  pass ", index + 1, ": ", join(deeds, "; "), '\n');
  }
  return text;
}

}  // namespace

std::string with_chunks(std::string plan, const Pipeline& pipeline, const PlanQuery& query,
                        const JobSettings& settings) {
  const bool is_text = query.format == "text";
  if (!is_text && query.format != "json") return plan;
  const Graph graph = needed_graph(pipeline);
  std::vector<std::optional<Dims>> given;
  for (const Input& input : graph.inputs) {
    const auto shape = query.shapes.find(input.name);
    given.push_back(shape == query.shapes.end() ? std::nullopt : std::optional(shape->second));
  }
  streaming::Demands demands;
  for (const Expr& input : elaborate(graph, given).inputs) {
    demands.shapes.push_back(sample_of(input.shape()));
  }
  Options options = options_of(pipeline);
  if (!query.archs.empty()) options.arch = query.archs[0];
  const auto footprint = streaming::footprint_of(make_pipeline(graph, options), demands.shapes);
  demands.memory = settings.memory;
  demands.whole_bytes = footprint.total();
  demands.overlap_pays = footprint.ports >= streaming::least_bytes_to_overlap;
  apply_split(graph, settings.split, demands);
  const std::unique_ptr<ChunkedRun> run = ChunkedRun::choose(graph, options, demands);

  const std::int64_t bytes = run ? run->bytes_used() : footprint.total();
  const std::int64_t chunks = run ? (run->chunking().rows - 1) / run->chunk_rows() + 1 : 1;
  const int passes = run ? run->chunking().passes : 1;
  if (!is_text) {
    const std::string cut = run ? cat(", \"axis\": ", run->chunking().request.axis,
                                      ", \"chunk_rows\": ", run->chunk_rows())
                                : "";
    return plan.insert(plan.find('{') + 1,
                       cat("\"streaming\": {\"chunks\": ", chunks, ", \"passes\": ", passes, cut,
                           ", \"bytes\": ", bytes, "},"));
  }
  plan += cat("\nWithin ", bytes_text(settings.memory), ": ");
  if (!run) return plan + cat("1 chunk and 1 pass, in ", bytes_text(bytes), '\n');
  return plan + cat(chunks, " chunks of ", run->chunk_rows(), " rows along axis ",
                    run->chunking().request.axis, ", ", passes, passes == 1 ? " pass" : " passes",
                    ", in ", bytes_text(bytes), '\n', passes_text(*run));
}

}  // namespace perch::cli
