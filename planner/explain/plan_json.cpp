#include "planner/explain/plan_json.h"

#include <cmath>

#include "core/base/text.h"
#include "planner/explain/chunks_text.h"
#include "planner/explain/schedule_text.h"
#include "planner/explain/wording.h"
#include "planner/plan/grid.h"

namespace perch::explain {
namespace {

constexpr int json_format = 1;

double to_nanoseconds_precision(double microseconds) {
  return std::round(microseconds * 1000) / 1000;
}

Json rejection_json(const Rejection& rejection, double chosen) {
  Json json = Json::object();
  json.set("placement", name_of(rejection.placement)).set("reason", rejection.reason);
  if (rejection.microseconds >= 0) {
    json.set("microseconds", to_nanoseconds_precision(rejection.microseconds));
    json.set("tie", is_tie(rejection, chosen));
  }
  return json;
}

// `microseconds` is the time of the kernel that reads it.
Json value_json(const Value& value, double microseconds) {
  Json json = Json::object();
  json.set("name", value.name).set("op", value.op);
  if (!value.from.empty()) {
    json.set("from", value.from).set("tabulated", value.buffer->tabulated);
  }
  if (!value.kernel.empty()) json.set("kernel", value.kernel);
  json.set("bytes", value.bytes).set("placement", name_of(value.placement));
  if (value.offset) json.set("offset", *value.offset);
  json.set("reason", value.reason);
  Json rejected = Json::array();
  if (value.operand != nullptr) {
    json.set("type", value.type).set("changes", name_of(value.buffer->changes));
    json.set("pattern", name_of(value.operand->pattern)).set("reads", value.operand->reads);
    for (const Rejection& other : value.rejected)
      rejected.push(rejection_json(other, microseconds));
  }
  json.set("rejected", std::move(rejected));
  return json;
}

Json layout_json(const KernelSummary& summary) {
  Json layout = Json::object();
  for (const Space& space : summary.spaces) {
    Json segments = Json::array();
    for (const Segment& segment : space.segments) {
      Json json = Json::object();
      json.set("name", segment.name).set("kind", segment.kind);
      json.set("offset", segment.offset).set("bytes", segment.bytes);
      segments.push(std::move(json));
    }
    layout.set(name_of(space.placement), std::move(segments));
  }
  return layout;
}

Json launch_json(const Plan& plan, const Kernel& kernel) {
  const Launch& launch = kernel.launch;
  const Grid grid = planned_grid(plan, kernel);
  Json json = Json::object();
  json.set("blocks", grid.blocks);
  if (kernel.schedule == Schedule::flat) {
    json.set("persistent", launch.is_persistent()).set("vector_width", launch.vector_width);
    json.set("wide_arrays", wide_array_names(plan, kernel)).set("parts", kernel.parts);
    json.set("shared_loops", launch.shares_loops).set("starts_early", launch.starts_early);
  } else if (kernel.form != Kernel::Form::flat) {
    json.set("team_threads", kernel.teams.threads).set("splits", grid.splits);
    json.set("merge_blocks", grid.merge_blocks).set("holds_rows", kernel.teams.hold_rows);
  }
  json.set("unrolled_elements", launch.unrolled * launch.vector_width);
  Json rounds = Json::array();
  for (const auto& [start, unrolled] : kernel.long_loops) rounds.push(unrolled);
  json.set("unrolled_rounds", std::move(rounds));
  return json;
}

Json kernel_json(const Plan& plan, const KernelSummary& summary) {
  const Kernel& kernel = *summary.kernel;
  Json json = Json::object();
  json.set("name", kernel.name).set("ops", kernel.ops);
  for (const Space& space : summary.spaces) {
    json.set(fmt::format("{}_bytes", name_of(space.placement)), space.used);
  }
  json.set("form", name_of(kernel.form)).set("setup", summary.setup);
  json.set("elements", summary.elements).set("bytes_moved", summary.bytes_moved);
  json.set("typical_elements", summary.elements);
  json.set("microseconds", to_nanoseconds_precision(summary.microseconds));
  json.set("threads", kernel.launch.threads);
  json.set("elements_per_thread", kernel.launch.elements_per_thread());
  json.set("schedule", name_of(kernel.schedule));
  if (plan.target.is_gpu) json.set("launch", launch_json(plan, kernel));
  if (summary.resources != nullptr) {
    json.set("registers", summary.resources->registers);
    json.set("spill_bytes", summary.resources->spill_bytes);
  }
  json.set("layout", layout_json(summary));
  return json;
}

Json buffer_names(const Plan& plan, const std::vector<BufferId>& buffers) {
  Json names = Json::array();
  for (const BufferId id : buffers) names.push(plan.buffers[id].name);
  return names;
}

Json step_json(const Plan& plan, const Step& step, const estimate::StepCost& cost) {
  Json json = Json::object();
  if (step.is_kernel) {
    json.set("kernel", plan.kernels[step.index].name);
  } else {
    const Algorithm& algorithm = plan.algorithms[step.index];
    json.set("algorithm", name_of(algorithm.kind)).set("op", algorithm.op);
  }
  json.set("reads", buffer_names(plan, step.reads)).set("writes", buffer_names(plan, step.writes));
  json.set("bytes_moved", estimate::whole_bytes(cost.bytes));
  json.set("microseconds", to_nanoseconds_precision(cost.microseconds));
  return json;
}

}  // namespace

Json json_of(const Plan& plan, const Summary& summary) {
  Json kernels = Json::array();
  for (const KernelSummary& kernel : summary.kernels) kernels.push(kernel_json(plan, kernel));
  Json values = Json::array();
  for (const Value& value : summary.host_values) values.push(value_json(value, 0));
  for (const KernelSummary& kernel : summary.kernels) {
    for (const Value& value : kernel.values) values.push(value_json(value, kernel.microseconds));
  }
  Json steps = Json::array();
  for (std::size_t at = 0; at < plan.steps.size(); ++at)
    steps.push(step_json(plan, plan.steps[at], summary.cost.steps[at]));
  Json intermediates = Json::array();
  for (const Intermediate& value : plan.intermediates) {
    Json entry = Json::object();
    entry.set("name", value.name).set("place", name_of(value.place)).set("reason", value.reason);
    intermediates.push(std::move(entry));
  }
  const Target& target = plan.target;
  Json limits = Json::object();
  limits.set("args_bytes", target.limits.args_bytes);
  limits.set("constant_bytes", target.limits.constant_bytes);
  limits.set("shared_bytes", target.limits.shared_bytes);

  Json json = Json::object();
  json.set("format", json_format).set("arch", target.name).set("pipeline", plan.name);
  json.set("costs", target.measured ? "measured" : "estimated").set("card", target.card);
  json.set("buildable", target.buildable).set("size_class", name_of(plan.size_class));
  json.set("microseconds", to_nanoseconds_precision(summary.cost.microseconds));
  json.set("device_bytes", summary.cost.device_bytes);
  json.set("limits", std::move(limits)).set("kernels", std::move(kernels));
  json.set("values", std::move(values)).set("steps", std::move(steps));
  json.set("intermediates", std::move(intermediates));
  json.set("notes", summary.notes).set("warnings", summary.warnings);
  if (plan.chunks) json.set("streaming", chunks_json(*plan.chunks));
  return json;
}

}  // namespace perch::explain

namespace perch {

std::string plan_json(std::span<const Plan> plans, std::span<const KernelResources> resources) {
  std::vector<Json> objects;
  objects.reserve(plans.size());
  for (const Plan& plan : plans) {
    objects.push_back(explain::json_of(plan, explain::summarize(plan, resources)));
  }
  return (objects.size() == 1 ? objects.front().text(2) : Json(objects).text(2)) + '\n';
}

}  // namespace perch
