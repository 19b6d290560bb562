// What a Pipeline tells of itself.
#include <cstring>
#include <set>

#include "core/base/types/storage.h"
#include "core/graph/parameter_value.h"
#include "io/file/file_pattern.h"
#include "planner/explain/summary.h"
#include "planner/plan/names.h"
#include "runtime/inspect/dry_run.h"

namespace perch {
namespace {

class SharedValue final : public detail::Storage {
 public:
  explicit SharedValue(Array value) : value_(std::move(value)) {}
  void download(void* destination, const void* source, std::size_t bytes) const override {
    std::memcpy(destination, source, bytes);
  }

 private:
  Array value_;
};

// No copy, as a table may be large and a panel may ask often.
Array read_only(const Array& value) {
  if (!value) return {};
  View layout = value.view();
  layout.writable = false;
  return {layout, std::make_shared<SharedValue>(value)};
}

std::vector<Description> describe_parameters(detail::Engine& engine, bool tables) {
  const ParameterSet& parameters = engine.parameters();
  const std::vector<Parameter>& loaded = engine.shared().graph.parameters;
  std::vector<Description> descriptions;
  for (std::size_t slot = 0; slot < parameters.size(); ++slot) {
    const Parameter& parameter = parameters[slot];
    if (!parameters.present(slot) || parameter.is_table != tables) continue;
    descriptions.push_back(
        {.name = parameter.name,
         .type = stored_type(parameter),
         .shape = parameter.formula ? Dims{parameter.formula_size} : parameter.value.shape(),
         .doc = parameter.doc,
         .min = parameter.lowest,
         .max = parameter.highest,
         .initial = slot < loaded.size() ? read_only(loaded[slot].value) : Array(),
         .changes = std::string(name_of(parameter.changes))});
  }
  return descriptions;
}

}  // namespace

std::vector<Description> Pipeline::inputs() const {
  std::vector<Description> descriptions;
  for (const Input& input : detail::Engine::of(*this).shared().graph.inputs) {
    std::optional<Dims> shape;
    if (input.shape) {
      shape.emplace();
      for (const DeclaredAxis& axis : *input.shape) shape->push_back(axis.extent);
    }
    descriptions.push_back({input.name, input.type, shape, input.doc});
  }
  return descriptions;
}

std::vector<Description> Pipeline::uniforms() const {
  return describe_parameters(detail::Engine::of(*this), false);
}

std::vector<Description> Pipeline::tables() const {
  return describe_parameters(detail::Engine::of(*this), true);
}

std::vector<std::filesystem::path> Pipeline::files() const {
  detail::Engine& engine = detail::Engine::of(*this);
  const Graph& loaded = engine.shared().graph;
  std::vector<std::filesystem::path> paths(loaded.files.begin(), loaded.files.end());
  std::set<std::filesystem::path> seen;
  const auto add = [&](const Parameter& table) {
    if (table.file.empty()) return;
    std::vector<std::string> frames = frame_files(table.file);
    if (frames.empty()) frames = {table.file};  // it has gone since, and may come back
    for (const std::string& frame : frames) {
      if (seen.insert(frame).second) paths.emplace_back(frame);
    }
  };
  for (const Parameter& table : loaded.parameters) add(table);
  for (std::size_t slot = 0; slot < engine.parameters().size(); ++slot) {
    add(engine.parameters()[slot]);
  }
  return paths;
}

PlanSummary Pipeline::plan_summary(const PlanQuery& query) const {
  if (query.archs.size() > 1) fail("a summary is for one architecture");
  const DryRun planned =
      dry_run(detail::Engine::of(*this), {.archs = query.archs, .shapes = query.shapes});
  const Plan& plan = planned.plans.front();
  const explain::Summary facts = explain::summarize(plan);
  PlanSummary summary{.arch = plan.target.name,
                      .microseconds = facts.cost.microseconds,
                      .device_bytes = facts.cost.device_bytes};
  for (const explain::KernelSummary& each : facts.kernels) {
    summary.kernels.push_back({each.kernel->name, std::string(name_of(each.kernel->schedule)),
                               each.bytes_moved, each.microseconds});
  }
  for (const explain::Value* value : facts.values()) {
    summary.values.push_back({value->name, value->kernel, std::string(name_of(value->placement)),
                              value->reason, value->bytes});
  }
  return summary;
}

}  // namespace perch
