// Whether a Pipeline would run, and whether it would serve the calls that another one does.
#include <algorithm>

#include "backends/cpu/host_twins.h"
#include "core/base/text.h"
#include "runtime/inspect/dry_run.h"
#include "runtime/inspect/known_numbers.h"

namespace perch {
namespace {

using ShapesByName = std::map<std::string, Dims>;

template <class Item>
std::size_t position_named(const std::vector<Item>& items, const std::string& name) {
  return std::ranges::find(items, name, &Item::name) - items.begin();
}

View planned_array(const Plan& plan, std::size_t port) {
  const Buffer& buffer = plan.buffers[plan.ports[port].buffer];
  View array{.type = buffer.type};
  for (const SizeId extent : buffer.shape) array.shape.push_back(plan.sample_size(extent));
  return array;
}

// Whether its shape follows from what a compress keeps.
bool follows_data(const Plan& plan, std::size_t port) {
  std::vector<bool> follows;
  const auto is_marked = [&](std::int32_t size) { return size >= 0 && follows[size]; };
  for (const Instruction& step : plan.sizes) {
    follows.push_back(step.prim == Prim::length || std::ranges::any_of(step.args, is_marked));
  }
  return std::ranges::any_of(plan.buffers[plan.ports[port].buffer].shape, is_marked);
}

// What a run asks of its sizes and uniforms before it starts, as far as that is known now.
void check_requirements(const Plan& plan, const Graph& graph) {
  const KnownNumbers numbers(plan, graph);
  for (const HostTask& task : plan.host_tasks) {
    if (task.result != no_buffer || task.count != 1) continue;
    if (numbers.in(task.program).back() == Word{0}) fail(task.span, task.failure);
  }
}

DryRun planned_for_own_device(detail::Engine& engine, const ShapesByName& shapes,
                              bool are_assumed = false) {
  DryRun planned = dry_run(engine, {.shapes = shapes});
  const Plan& plan = planned.plans.front();
  if (!engine.shared().device.is_gpu()) cpu::require_host_twins(plan);
  if (!are_assumed && !planned.assumes_shapes) check_requirements(plan, planned.graph);
  return planned;
}

// For what a pipeline lacks, which has no line.
[[noreturn]] void fail_lacking(const Graph& graph, const char* role, const std::string& name) {
  const std::string file = graph.outputs.empty() ? "" : place_of(graph.outputs[0].span).file;
  throw Error(
      Error::Kind::input, Error::Place{.file = file},
      fmt::format("the running pipeline has the {} {}, and this one does not", role, quote(name)));
}

void check_inputs_match(detail::Engine& next, detail::Engine& running, const ShapesByName& shapes) {
  const std::vector<Input>& inputs = next.shared().graph.inputs;
  const std::vector<Input>& old_inputs = running.shared().graph.inputs;
  for (InputId id = 0; id < old_inputs.size(); ++id) {
    if (running.ports().is_bound(id)) continue;
    const Input& old = old_inputs[id];
    const std::size_t at = position_named(inputs, old.name);
    if (at == inputs.size()) fail_lacking(next.shared().graph, "input", old.name);
    if (inputs[at].type == old.type) continue;
    fail(inputs[at].span, fmt::format("the input {} is {}, but {} in the running pipeline",
                                      quote(old.name), inputs[at].type, old.type));
  }
  for (InputId id = 0; id < inputs.size(); ++id) {
    const Input& input = inputs[id];
    if (!next.shared().live.inputs[id] || next.ports().is_bound(id)) continue;
    const std::size_t at = position_named(old_inputs, input.name);
    const bool is_known = at < old_inputs.size();
    if (is_known && running.ports().is_bound(at)) {
      fail(input.span,
           fmt::format("the input {} is bound in the running pipeline, and not in this one",
                       quote(input.name)),
           "bind it first.");
    }
    if (is_known && (running.shared().live.inputs[at] || shapes.contains(input.name))) continue;
    fail(input.span, fmt::format("this needs the input {}, and the running pipeline does not",
                                 quote(input.name)));
  }
}

void check_output_names_match(const Graph& next, const Graph& running) {
  for (const Output& old : running.outputs) {
    if (position_named(next.outputs, old.name) == next.outputs.size()) {
      fail_lacking(next, "output", old.name);
    }
  }
  for (const Output& output : next.outputs) {
    if (position_named(running.outputs, output.name) < running.outputs.size()) continue;
    fail(output.span, fmt::format("the running pipeline has no output {}", quote(output.name)));
  }
}

// The shapes that `planned` took for the inputs that calls give, whether known or assumed.
ShapesByName shapes_of_calls(detail::Engine& running, const DryRun& planned, ShapesByName shapes) {
  const std::vector<Input>& inputs = running.shared().graph.inputs;
  for (InputId id = 0; id < inputs.size(); ++id) {
    if (!running.shared().live.inputs[id] || running.ports().is_bound(id)) continue;
    const std::size_t port = position_named(planned.graph.inputs, inputs[id].name);
    shapes.emplace(inputs[id].name, planned_array(planned.plans.front(), port).shape);
  }
  return shapes;
}

void check_outputs_match(const DryRun& next, const DryRun& running) {
  const Plan& plan = next.plans.front();
  const Plan& old_plan = running.plans.front();
  for (const Output& output : next.graph.outputs) {
    const std::size_t port = plan.input_count + position_named(next.graph.outputs, output.name);
    const std::size_t old_port =
        old_plan.input_count + position_named(running.graph.outputs, output.name);
    const View array = planned_array(plan, port);
    const View old = planned_array(old_plan, old_port);
    const std::string name = quote(output.name);
    if (array.type != old.type) {
      fail(output.span,
           fmt::format("the output {} is {}, but {} in the running pipeline", name, array.type,
                       old.type),
           fmt::format("convert it with {}(...).", old.type));
    }
    if (follows_data(plan, port) && !follows_data(old_plan, old_port)) {
      fail(output.span, fmt::format("the length of the output {} follows the data, and in the "
                                    "running pipeline it does not",
                                    name));
    }
    if (array.shape == old.shape) continue;
    fail(output.span, fmt::format("the output {} has the shape {}, but {} in the running pipeline",
                                  name, array.shape, old.shape));
  }
}

}  // namespace

void Pipeline::check(const ShapesByName& shapes) const {
  static_cast<void>(planned_for_own_device(detail::Engine::of(*this), shapes));
}

void Pipeline::check_replaces(const Pipeline& running, const ShapesByName& shapes) const {
  detail::Engine& engine = detail::Engine::of(*this);
  detail::Engine& old = detail::Engine::of(running);
  check_inputs_match(engine, old, shapes);
  check_output_names_match(engine.shared().graph, old.shared().graph);
  const DryRun before = dry_run(old, {.shapes = shapes});
  const ShapesByName all = shapes_of_calls(old, before, shapes);
  try {
    check_outputs_match(planned_for_own_device(engine, all, before.assumes_shapes), before);
  } catch (const Error& error) {
    std::string help = error.help();
    for (const auto& [name, shape] : all) {
      if (shapes.contains(name)) continue;
      if (!help.empty() && !help.ends_with('.') && !help.ends_with('?')) help += '.';
      help += fmt::format("{} check was given no shape for {}, and took {}.",
                          help.empty() ? "the" : " The", quote(name), shape);
    }
    throw Error(error.kind(), error.place(), error.message(), help);
  }
}

}  // namespace perch
