#include "runtime/engine/run_plan.h"

#include <algorithm>
#include <cstring>

#include "runtime/engine/family.h"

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

Plan plan_layout(const Family& family, const Graph& graph, const Layout& layout) {
  PlanRequest request = family.request;
  for (const View& input : layout.ports.first(layout.sources.size())) {
    request.shapes.emplace_back(input.shape);
  }
  for (const View& port : layout.ports) request.strides.push_back(port.strides);
  request.strides.resize(graph.inputs.size() + graph.outputs.size());
  return make_plan(graph, family.device.target(), request);
}

}  // namespace

Graph graph_for(const Family& family, const ParameterSet& parameters, const Layout& layout,
                std::vector<std::size_t>& slots) {
  const Graph& whole = family.graph;
  Graph graph = whole;
  graph.inputs.clear();
  std::vector<bool> fed(parameters.size());
  std::size_t own_inputs = 0;
  for (std::size_t port = 0; port < layout.sources.size(); ++port) {
    const Source source = layout.sources[port];
    if (source < whole.inputs.size()) {
      graph.inputs.push_back(whole.inputs[source]);
      ++own_inputs;
    } else {
      const std::size_t slot = source - whole.inputs.size();
      graph.inputs.push_back(input_in_place_of(parameters[slot], layout.ports[port]));
      fed[slot] = true;
    }
  }
  // Only dead nodes can name an input that was left out.
  if (own_inputs < whole.inputs.size()) {
    graph.nodes.clear();
    for (std::size_t node = 0; node < whole.nodes.size(); ++node) {
      if (family.live.nodes[node]) graph.nodes.push_back(whole.nodes[node]);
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

RunPlan::RunPlan(const Family& family, const ParameterSet& parameters, const Layout& layout)
    : sources_(layout.sources.begin(), layout.sources.end()),
      ports_(layout.ports.begin(), layout.ports.end()),
      graph_(graph_for(family, parameters, layout, slots_)),
      plan_(plan_layout(family, graph_, layout)) {
  for (std::size_t slot = 0; slot < parameters.size(); ++slot) {
    present_.push_back(parameters.present(slot));
  }
}

bool RunPlan::fits(const Layout& layout) const {
  const auto alike = [](const View& a, const View& b) {
    return a.type == b.type && a.shape.size() == b.shape.size() &&
           a.strides.empty() == b.strides.empty();
  };
  const std::size_t inputs = sources_.size();
  return std::equal(sources_.begin(), sources_.end(), layout.sources.begin(),
                    layout.sources.end()) &&
         std::equal(ports_.begin(), ports_.end(), layout.ports.begin(), layout.ports.end(),
                    alike) &&
         size_class_among(std::span(ports_).first(inputs)) ==
             size_class_among(layout.ports.first(inputs));
}

bool RunPlan::fits_shapes_of(const ParameterSet& parameters) const {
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

bool RunPlan::fits_values_of(const ParameterSet& parameters) const {
  return std::all_of(plan_.frozen.begin(), plan_.frozen.end(), [&](std::size_t index) {
    const View& planned = graph_.parameters[index].value.view();
    const void* now = parameters[slots_[index]].value.view().data;
    return planned.data == now ||
           std::memcmp(planned.data, now, planned.size() * size_of(planned.type)) == 0;
  });
}

}  // namespace perch
