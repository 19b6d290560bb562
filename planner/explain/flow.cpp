#include "planner/explain/flow.h"

#include <map>

#include "core/base/text.h"
#include "planner/explain/wording.h"

namespace perch::explain {
namespace {

class FlowBuilder {
 public:
  FlowBuilder(const Plan& plan, const Summary& summary) : plan_(plan) {
    for (const HostTask& task : plan.host_tasks) tasks_.emplace(task.result, &task);
    for (const Step& step : plan.steps) {
      if (step.is_kernel) {
        add_kernel(summary.kernels[step.index]);
      } else {
        add_algorithm(plan.algorithms[step.index], step);
      }
    }
  }

  Flow take() { return std::move(flow_); }

 private:
  using Nodes = std::vector<std::size_t>;

  std::size_t add(Flow::Node node, const Nodes& sources) {
    for (const std::size_t source : sources) flow_.edges.emplace_back(source, flow_.nodes.size());
    flow_.nodes.push_back(std::move(node));
    return flow_.nodes.size() - 1;
  }

  // The one node of a buffer that is data, or that only the host reads.
  std::size_t buffer_node(BufferId id) {
    if (const auto known = nodes_.find(id); known != nodes_.end()) return known->second;
    const Buffer& buffer = plan_.buffers[id];
    const std::string_view kind = buffer.on_host()                          ? "host"
                                  : buffer.origin == Buffer::Origin::input  ? "input"
                                  : buffer.origin == Buffer::Origin::output ? "output"
                                                                            : "array";
    const Nodes sources = makers_of(id);
    return nodes_[id] = add({kind, buffer.name, {type_text(plan_, buffer)}}, sources);
  }

  // The steps that fill a buffer, or the values that the host computes it from.
  Nodes makers_of(BufferId id) {
    Nodes makers = writers_[id];
    if (const auto task = tasks_.find(id); task != tasks_.end()) {
      for (const BufferId read : task->second->reads) {
        const bool only_converted = plan_.buffers[read].name == plan_.buffers[id].name;
        if (!only_converted) makers.push_back(buffer_node(read));
      }
    }
    return makers;
  }

  std::size_t value_node(const Value& value) {
    Flow::Node node{name_of(value.placement), value.name};
    if (value.operand == nullptr) {
      node.lines = {value.place_text()};
      return add(std::move(node), {});
    }
    constexpr std::size_t longest_formula = 40;
    if (value.from.size() > longest_formula) {
      node.lines.emplace_back(value.buffer->tabulated ? "tabulated" : "computed beforehand");
    } else if (!value.from.empty()) {
      node.lines.push_back(fmt::format("= {}", value.from));
    }
    node.lines.push_back(fmt::format("{} in {}", value.type, value.place_text()));
    return add(std::move(node), makers_of(value.operand->buffer));
  }

  void add_step(Flow::Node node, const Nodes& sources, const std::vector<BufferId>& written) {
    const std::size_t step = add(std::move(node), sources);
    for (const BufferId id : written) {
      writers_[id].push_back(step);
      nodes_.erase(id);  // a buffer that several steps fill appears after each
      if (plan_.buffers[id].origin == Buffer::Origin::output) buffer_node(id);
    }
  }

  void add_kernel(const KernelSummary& summary) {
    Nodes sources;
    std::vector<BufferId> written;
    for (const Operand& operand : summary.kernel->operands) {
      if (operand.written) {
        written.push_back(operand.buffer);
      } else if (!operand.placed) {
        sources.push_back(buffer_node(operand.buffer));
      }
    }
    for (const Value& value : summary.values) sources.push_back(value_node(value));
    add_step({"kernel", summary.kernel->name, summary.kernel->ops}, sources, written);
  }

  void add_algorithm(const Algorithm& algorithm, const Step& step) {
    Nodes sources;
    for (const BufferId id : step.reads) sources.push_back(buffer_node(id));
    add_step({"algorithm", std::string(name_of(algorithm.kind)), {algorithm.op}}, sources,
             step.writes);
  }

  const Plan& plan_;
  std::map<BufferId, const HostTask*> tasks_;
  std::map<BufferId, Nodes> writers_;
  std::map<BufferId, std::size_t> nodes_;
  Flow flow_;
};

}  // namespace

Flow flow_of(const Plan& plan, const Summary& summary) { return FlowBuilder(plan, summary).take(); }

}  // namespace perch::explain
