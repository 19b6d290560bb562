#include "runtime/inspect/inspect.h"

#include <numeric>

#include "runtime/engine/engine.h"
#include "runtime/inspect/dry_run.h"

namespace perch {

using detail::Engine;

Pipeline make_pipeline(Graph graph, Options options) {
  return Pipeline(std::make_unique<Engine>(std::move(graph), std::move(options)));
}

Graph graph_of(const Pipeline& pipeline) {
  Engine& engine = Engine::of(pipeline);
  std::vector<InputId> inputs(engine.shared().graph.inputs.size());
  std::iota(inputs.begin(), inputs.end(), InputId{0});
  std::vector<std::size_t> slots;
  return graph_for(engine.shared(), engine.parameters(), {inputs, {}}, slots);
}

const Options& options_of(const Pipeline& pipeline) {
  return Engine::of(pipeline).shared().options;
}

Pipeline with_options(const Pipeline& pipeline, Options options) {
  return make_pipeline(graph_of(pipeline), std::move(options));
}

bool needs_input(const Pipeline& pipeline, std::string_view name) {
  const SharedState& shared = Engine::of(pipeline).shared();
  return shared.live.inputs[choose("input", name, names_of(shared.graph.inputs))];
}

std::vector<Plan> plans_of(const Pipeline& pipeline, const PlanQuery& query) {
  return dry_run(Engine::of(pipeline), query).plans;
}

std::shared_ptr<const Plan> plan_for(Pipeline& pipeline, NamedViews inputs) {
  return Engine::of(pipeline).prepare(inputs).plan();
}

std::size_t plans_made(const Pipeline& pipeline) {
  return Engine::of(pipeline).shared().plans.made();
}

std::int64_t kernels_compiled(const Pipeline& pipeline) {
  return Engine::of(pipeline).shared().compiler->compilations();
}

std::int64_t chunks_computed(const Pipeline& pipeline) {
  return Engine::of(pipeline).last_chunks();
}

void set_profiler(Pipeline& pipeline, Profiler profiler) {
  Engine::of(pipeline).set_profiler(std::move(profiler));
}

}  // namespace perch
