#include "runtime/engine/cached_plan.h"

#include <algorithm>
#include <cstring>

#include "core/elaborate/elaborate.h"
#include "runtime/engine/shared_state.h"

namespace perch {
namespace {

Input input_in_place_of(const Parameter& parameter, const View& array) {
  std::vector<DeclaredAxis> axes;
  for (const std::int64_t extent : array.shape) axes.push_back({extent});
  return {.name = parameter.name,
          .type = array.type,
          .shape = std::move(axes),
          .doc = parameter.doc,
          .span = parameter.span};
}

SizeClass size_class_among(std::span<const View> inputs) {
  std::int64_t longest = 0;
  for (const View& input : inputs) longest = std::max(longest, input.size());
  return size_class_of(longest);
}

Plan plan_for(const SharedState& shared, const Graph& graph, const RunArrays& arrays,
              std::vector<ValueGuard>& value_guards) {
  PlanRequest request = shared.request;
  request.aligned = arrays.aligned;
  std::vector<std::optional<Dims>> shapes;
  for (const View& input : arrays.ports.first(arrays.inputs.size())) {
    shapes.emplace_back(input.shape);
  }
  for (const View& port : arrays.ports) request.strides.push_back(port.strides);
  const TypedGraph typed = elaborate(graph, shapes, request.passes.share);
  request.strides.insert(request.strides.begin() + std::ssize(graph.inputs),
                         typed.inputs.size() - graph.inputs.size(), Dims());
  request.strides.resize(typed.inputs.size() + typed.outputs.size());
  value_guards = typed.value_guards;
  return make_plan(typed, shared.device.target(), request);
}

}  // namespace

Graph graph_for(const SharedState& shared, const ParameterSet& parameters, const RunArrays& arrays,
                std::vector<std::size_t>& slots) {
  const Graph& whole = shared.graph;
  Graph graph = whole;
  graph.inputs.clear();
  std::vector<bool> fed(parameters.size());
  std::size_t own_inputs = 0;
  for (std::size_t port = 0; port < arrays.inputs.size(); ++port) {
    const InputId id = arrays.inputs[port];
    if (id < whole.inputs.size()) {
      graph.inputs.push_back(whole.inputs[id]);
      ++own_inputs;
    } else {
      const std::size_t slot = id - whole.inputs.size();
      graph.inputs.push_back(input_in_place_of(parameters[slot], arrays.ports[port]));
      fed[slot] = true;
    }
  }
  // Only dead nodes can name an input that was left out.
  if (own_inputs < whole.inputs.size()) {
    graph.nodes.clear();
    for (std::size_t node = 0; node < whole.nodes.size(); ++node) {
      if (shared.live.nodes[node]) graph.nodes.push_back(whole.nodes[node]);
    }
  }
  graph.parameters.clear();
  slots.clear();
  for (std::size_t slot = 0; slot < parameters.size(); ++slot) {
    if (fed[slot] || !parameters.present(slot)) continue;
    graph.parameters.push_back(parameters.snapshot(slot));
    slots.push_back(slot);
  }
  return graph;
}

bool same_value(const Parameter& planned, const Parameter& now) {
  const View& old = planned.value.view();
  const void* data = now.value.view().data;
  return old.data == data || std::memcmp(old.data, data, old.size() * size_of(old.type)) == 0;
}

bool all_hold(const std::vector<ValueGuard>& guards, const ParameterSet& parameters,
              const std::vector<std::size_t>& slots) {
  return all_hold(guards,
                  [&](std::size_t index) { return parameters[slots[index]].value.view().data; });
}

void add_state_ports(const Plan& plan, std::size_t states, std::span<const View> ports,
                     std::vector<View>& all) {
  const std::size_t blanks = states == 0 ? 0 : states + 1;
  all.assign(ports.begin(), ports.end());
  all.insert(all.begin() + static_cast<std::ptrdiff_t>(plan.input_count - blanks), blanks, View());
}

CachedPlan::CachedPlan(const SharedState& shared, const ParameterSet& parameters,
                       const RunArrays& arrays)
    : inputs_(arrays.inputs.begin(), arrays.inputs.end()),
      ports_(arrays.ports.begin(), arrays.ports.end()),
      aligned_(arrays.aligned),
      graph_(graph_for(shared, parameters, arrays, slots_)),
      plan_(plan_for(shared, graph_, arrays, value_guards_)) {
  for (std::size_t slot = 0; slot < parameters.size(); ++slot) {
    present_.push_back(parameters.present(slot));
  }
}

bool CachedPlan::fits(const RunArrays& arrays) const {
  const auto alike = [](const View& a, const View& b) {
    return a.type == b.type && a.shape.size() == b.shape.size() &&
           a.strides.empty() == b.strides.empty();
  };
  const std::size_t inputs = inputs_.size();
  return aligned_ == arrays.aligned &&
         std::equal(inputs_.begin(), inputs_.end(), arrays.inputs.begin(), arrays.inputs.end()) &&
         std::equal(ports_.begin(), ports_.end(), arrays.ports.begin(), arrays.ports.end(),
                    alike) &&
         size_class_among(std::span(ports_).first(inputs)) ==
             size_class_among(arrays.ports.first(inputs));
}

bool CachedPlan::fits_shapes_of(const ParameterSet& parameters) const {
  if (parameters.size() != present_.size()) return false;
  for (std::size_t slot = 0; slot < present_.size(); ++slot) {
    if (parameters.present(slot) != present_[slot]) return false;
  }
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    const Parameter& planned = graph_.parameters[index];
    const Parameter& now = parameters[slots_[index]];
    if (planned.name != now.name || planned.formula != now.formula ||
        planned.value.shape() != now.value.shape()) {
      return false;
    }
  }
  return true;
}

bool CachedPlan::fits_values_of(const ParameterSet& parameters) const {
  if (!fits_sizes_of(parameters)) return false;
  return std::all_of(plan_.frozen.begin(), plan_.frozen.end(), [&](std::size_t index) {
    return same_value(graph_.parameters[index], parameters[slots_[index]]);
  });
}

}  // namespace perch
