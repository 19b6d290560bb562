#include "runtime/inspect/dry_run.h"

#include <map>

#include "backends/cpu/host_twins.h"
#include "backends/cuda/codegen/host_work.h"
#include "backends/cuda/codegen/kernel_source.h"
#include "backends/cuda/export/thrust_source.h"
#include "core/base/text.h"
#include "core/elaborate/elaborate.h"
#include "io/profile/profile.h"
#include "planner/explain/chunks_text.h"
#include "planner/explain/explain.h"
#include "runtime/inspect/known_rounds.h"
#include "runtime/inspect/verify.h"
#include "runtime/streaming/device_choice.h"
#include "runtime/streaming/run_planning.h"

namespace perch {
namespace {

enum class Format : std::uint8_t { text, json, dot, html, cuda, ptx, thrust };

Format format_of(const PlanQuery& query) {
  return static_cast<Format>(choose("plan format", lower_case(query.format),
                                    {"text", "json", "dot", "html", "cuda", "ptx", "thrust"}));
}

std::vector<Target> targets_for(const SharedState& shared, const PlanQuery& query) {
  const Format format = format_of(query);
  const bool is_code = format == Format::cuda || format == Format::ptx || format == Format::thrust;
  std::vector<Target> targets;
  for (const std::string& arch : query.archs) {
    targets.push_back(find_target(arch));
    if (is_code && !targets.back().is_gpu) {
      fail(fmt::format("there is no CUDA code for {}", quote(arch)), "name a GPU, such as sm_90.");
    }
  }
  if (targets.empty()) {
    targets.push_back(shared.device.target());
    if (is_code && !targets.back().is_gpu) targets.back() = find_target("sm_90");
  }
  return targets;
}

// Each input of a run, with its array if its shape is known.
std::map<InputId, std::optional<View>> arrays_for(detail::Engine& engine, const PlanQuery& query) {
  const SharedState& shared = engine.shared();
  const std::vector<Input>& inputs = shared.graph.inputs;
  std::map<InputId, std::optional<View>> arrays;
  for (const Ports::Binding& binding : engine.ports().bindings()) {
    arrays[binding.id] = engine.ports().layout_of(binding.id, binding.view);
  }
  for (const auto& [name, shape] : query.shapes) {
    const InputId id = choose("input", name, names_of(inputs));
    const View array{.type = inputs[id].type, .shape = shape};
    check_layout({"input", name}, array);
    arrays[id] = array;
  }
  for (InputId id = 0; id < inputs.size(); ++id) {
    arrays.try_emplace(id);
    if (!shared.live.inputs[id]) arrays.erase(id);
  }
  return arrays;
}

// The run that a query asks about.
struct QueriedRun {
  Graph graph;
  std::vector<std::optional<Dims>> shapes;  // by input
  std::vector<Dims> strides;                // by port
};

QueriedRun run_for(detail::Engine& engine, const PlanQuery& query) {
  QueriedRun run;
  std::vector<InputId> inputs;
  std::vector<View> ports;
  for (const auto& [id, array] : arrays_for(engine, query)) {
    inputs.push_back(id);
    ports.push_back(array.value_or(View()));
    run.shapes.push_back(array ? std::optional(array->shape) : std::nullopt);
    run.strides.push_back(ports.back().strides);
  }
  std::vector<std::size_t> slots;
  run.graph = graph_for(engine.shared(), engine.parameters(), {inputs, ports}, slots);
  run.strides.resize(inputs.size() + run.graph.outputs.size());
  return run;
}

bool shows_chunks(const PlanQuery& query) {
  return format_of(query) == Format::text || format_of(query) == Format::json;
}

// Whether a run on files would take the CPU, although the pipeline's device may be a GPU.
bool stays_on_cpu(detail::Engine& engine, const PlanQuery& query) {
  const SharedState& shared = engine.shared();
  if (!query.archs.empty() || !streaming::may_stay_on_cpu(shared)) return false;
  const QueriedRun run = run_for(engine, query);
  return !streaming::repays_gpu(elaborate(run.graph, run.shapes), shared.options.threads, 1);
}

// The pipeline on the device that a run on files would take.
Pipeline as_on_files(const Pipeline& pipeline, const PlanQuery& query) {
  Options options = options_of(pipeline);
  if (shows_chunks(query) && stays_on_cpu(detail::Engine::of(pipeline), query)) {
    options.device = "cpu";
  }
  Graph graph = graph_of(pipeline);
  graph.runs_once = true;
  return make_pipeline(std::move(graph), std::move(options));
}

void refuse_state(const TypedGraph& typed, const Graph& graph) {
  if (typed.inputs.size() == graph.inputs.size()) return;
  const TypedInput& state = typed.inputs[graph.inputs.size() + 1];
  fail(state.span,
       fmt::format("{} is kept between runs, which an exported Thrust file cannot do",
                   quote(state.name)),
       "run the pipeline with the library, or pass the value in as an input and out as an output.");
}

std::vector<KernelResources> resources_of(const std::vector<Plan>& plans) {
  std::vector<KernelResources> all;
  for (const Plan& plan : plans) {
    const std::vector<KernelResources> some = kernel_resources(plan);
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

std::vector<std::string> code_of(const SharedState& shared, const Graph& graph, const Plan& plan,
                                 Format format) {
  std::vector<std::string> parts;
  if (format == Format::cuda) {
    for (const Kernel& kernel : plan.kernels) parts.push_back(cuda::kernel_source(plan, kernel));
    if (!plan.host_tasks.empty()) parts.push_back(cuda::host_work(plan));
    return parts;
  }
  if (format == Format::thrust) return {cuda::thrust_source(plan, graph)};
  if (!plan.target.buildable) {
    fail(fmt::format("the CUDA toolkit no longer compiles for {}", plan.target.name),
         "its plan and its CUDA source can still be shown.");
  }
  const auto warn = [&](const std::string& message) { shared.warn(message); };
  for (const auto& binary : shared.compiler->compile(plan, plan.target.capability, warn)) {
    parts.push_back(binary->ptx);
  }
  return parts;
}

// What a run on host arrays is limited to, if the pipeline's options set a limit.
std::optional<MemoryQuery> memory_in_options(detail::Engine& engine) {
  const SharedState& shared = engine.shared();
  // What is bound on a GPU is in its memory, and a run on such arrays is never cut.
  const bool is_on_device = shared.device.is_gpu() && !engine.ports().bindings().empty();
  if (shared.options.memory == 0 || is_on_device) return std::nullopt;
  return MemoryQuery{static_cast<std::int64_t>(shared.options.memory), DataSite::host_arrays};
}

ChunkRequest chunk_request(const SharedState& shared, const PlanQuery& query,
                           const MemoryQuery& memory, const Target& target) {
  ChunkRequest request = streaming::request_for(shared, memory.site);
  request.memory = memory.bytes;
  // An architecture that the query names stands for a machine that has it.
  if (!query.archs.empty()) {
    request.on_gpu = target.is_gpu && lower_case(shared.options.device) != "cpu";
  }
  return request;
}

// A plan is still worth showing where it cannot run.
void warn_of_native_ops(Plan& plan, const SharedState& shared) {
  try {
    if (!plan.target.is_gpu) cpu::require_host_twins(plan);
    if (plan.target.is_gpu && shared.uses_thrust) cuda::refuse_callbacks(plan);
  } catch (const Error& refusal) {
    plan.warnings.push_back(refusal.message());
  }
}

std::string format_plans(detail::Engine& engine, const PlanQuery& query,
                         const std::optional<MemoryQuery>& memory) {
  const Format format = format_of(query);
  const DryRun planned = dry_run(engine, query, shows_chunks(query) ? memory : std::nullopt);
  const std::vector<Plan>& plans = planned.plans;
  for (const Plan& plan : plans) {
    if (!plan.chunks || !memory || memory->site != DataSite::files) continue;
    if (const std::optional<Error>& refusal = plan.chunks->refusal) throw Error(*refusal);
  }
  switch (format) {
    case Format::text: return plan_text(plans, resources_of(plans));
    case Format::json: return plan_json(plans, resources_of(plans));
    case Format::dot: return plan_dot(plans);
    case Format::html: return plan_html(plans, resources_of(plans));
    default: break;
  }
  std::vector<std::string> parts;
  parts.reserve(plans.size());
  for (const Plan& plan : plans)
    parts.push_back(join(code_of(engine.shared(), planned.graph, plan, format), "\n"));
  return join(parts, "\n");
}

}  // namespace

DryRun dry_run(detail::Engine& engine, const PlanQuery& query,
               const std::optional<MemoryQuery>& memory) {
  const SharedState& shared = engine.shared();
  PlanRequest request = shared.request;
  if (format_of(query) == Format::thrust && query.archs.size() > 1) {
    fail("a Thrust file is for one architecture", "name the oldest.");
  }
  const bool any_shape = format_of(query) == Format::thrust;  // a file cannot be planned again
  const QueriedRun run = run_for(engine, query);
  request.strides = run.strides;
  request.aligned = !any_shape;
  DryRun result{run.graph};
  for (const Target& target : targets_for(shared, query)) {
    TypedGraph typed = elaborate(run.graph, run.shapes, request.passes.share, any_shape);
    if (any_shape) refuse_state(typed, run.graph);
    result.assumes_shapes = typed.assumes_shapes;
    std::vector<Dims> planned_shapes;
    planned_shapes.reserve(run.graph.inputs.size());
    for (const TypedInput& input : std::span(typed.inputs).first(run.graph.inputs.size())) {
      planned_shapes.push_back(sample_of(input.expr.shape()));
    }
    Plan& plan = result.plans.emplace_back(make_plan(typed, target, request));
    warn_of_native_ops(plan, shared);
    if (!memory) continue;
    ChunkRequest chunks = chunk_request(shared, query, *memory, target);
    streaming::apply_split(run.graph, planned_shapes, memory->split, chunks);
    streaming::add_chunks(plan, shared, run.graph, planned_shapes, chunks);
  }
  for (Plan& plan : result.plans) take_known_rounds(plan, run.graph);
  return result;
}

std::string Pipeline::plan(const PlanQuery& query) const {
  detail::Engine& engine = detail::Engine::of(*this);
  return format_plans(engine, query, memory_in_options(engine));
}

std::string plan_on_files(const Pipeline& pipeline, const PlanQuery& query, std::int64_t memory,
                          const std::string& split) {
  const Pipeline chosen = as_on_files(pipeline, query);
  return format_plans(detail::Engine::of(chosen), query,
                      MemoryQuery{memory, DataSite::files, split});
}

std::string dump_form(const Pipeline& pipeline, const PlanQuery& query, std::string_view stage,
                      std::int64_t memory, const std::string& split) {
  std::vector<std::string> stages(std::begin(stage_names), std::end(stage_names));
  stages.insert(stages.begin() + 1, "chunks");
  const std::string& name = stages[choose("stage", lower_case(stage), stages)];
  if (query.archs.size() > 1) fail("a dump is for one architecture");
  if (name == "chunks") {
    if (memory == 0)
      fail("chunks are planned for a limit on memory", "give one, as in --memory 256M.");
    const Pipeline chosen = as_on_files(pipeline, query);
    const MemoryQuery limit{memory, DataSite::files, split};
    return explain::dump_chunks(*dry_run(detail::Engine::of(chosen), query, limit).plans[0].chunks);
  }
  detail::Engine& engine = detail::Engine::of(pipeline);
  const QueriedRun run = run_for(engine, query);
  PlanRequest request = engine.shared().request;
  request.strides = run.strides;
  request.aligned = true;
  return dump_stage(elaborate(run.graph, run.shapes, request.passes.share),
                    targets_for(engine.shared(), query)[0], request, name);
}

}  // namespace perch
