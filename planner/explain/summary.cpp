#include "planner/explain/summary.h"

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "planner/estimate/kernel_cost.h"
#include "planner/explain/wording.h"
#include "planner/plan/costs.h"

namespace perch::explain {
namespace {

std::int64_t planned_bytes(const Plan& plan, const Buffer& buffer) {
  if (buffer.fixed_bytes >= 0) return buffer.fixed_bytes;
  return plan.sample_size(buffer.count) * static_cast<std::int64_t>(size_of(buffer.type));
}

Value placed_value(const Plan& plan, const Kernel& kernel, const Operand& operand) {
  const Buffer& buffer = plan.buffers[operand.buffer];
  Value value{.name = buffer.name,
              .op = buffer.from.empty() || buffer.op.empty() ? operand.op : buffer.op,
              .placement = operand.placement,
              .bytes = planned_bytes(plan, buffer),
              .reason = operand.reason,
              .kernel = kernel.name,
              .from = buffer.from,
              .type = type_text(plan, buffer),
              .buffer = &buffer,
              .operand = &operand};
  if (is_packed(operand.placement) || operand.placement == Placement::shared) {
    value.offset = operand.offset;
  }
  value.bytes /= operand.slices;
  return value;
}

Segment field_segment(const Plan& plan, const Kernel& kernel, const Field& field) {
  constexpr std::int64_t bytes = 8;
  if (field.kind == Field::Kind::pointer) {
    return {plan.buffers[kernel.operands[field.index].buffer].name, "pointer", field.offset, bytes};
  }
  if (field.kind == Field::Kind::scratch) return {"scratch", "scratch", field.offset, bytes};
  return {field.index == kernel.count ? "count" : "size", "size", field.offset, bytes};
}

Space space_of(const Plan& plan, const KernelSummary& summary, Space space) {
  const Kernel& kernel = *summary.kernel;
  for (const Field& field : kernel.fields) {
    if (field.space == space.placement) {
      space.segments.push_back(field_segment(plan, kernel, field));
    }
  }
  for (const Value& value : summary.values) {
    if (value.placement == space.placement && value.offset) {
      space.segments.push_back({value.name, "value", *value.offset, value.bytes});
    }
  }
  for (const Histogram& histogram : kernel.histograms) {
    if (space.placement == Placement::shared && histogram.shared_offset >= 0) {
      const Buffer& counts = plan.buffers[kernel.operands[histogram.operand].buffer];
      space.segments.push_back({counts.name, "counters", histogram.shared_offset,
                                histogram.counters_bytes() * histogram.copies});
    }
  }
  std::sort(space.segments.begin(), space.segments.end(),
            [](const Segment& a, const Segment& b) { return a.offset < b.offset; });
  return space;
}

void order_by_op(std::vector<Value>& values, const std::vector<std::string>& ops) {
  std::map<std::string_view, std::size_t> rank;
  for (const std::string& op : ops) rank.emplace(op, rank.size());
  for (const Value& value : values) rank.emplace(value.op, rank.size());
  std::vector<std::vector<Value>> groups(rank.size());
  for (const Value& value : values) groups[rank[value.op]].push_back(value);
  rank.clear();
  values.clear();
  for (const auto& group : groups) values.insert(values.end(), group.begin(), group.end());
}

void complete(const Plan& plan, std::span<const KernelResources> resources,
              KernelSummary& summary) {
  const Kernel& kernel = *summary.kernel;
  summary.elements = plan.sample_size(kernel.count);
  const estimate::PlaceCosts places(plan, kernel);
  for (const Operand& operand : kernel.operands) {
    if (!operand.placed) continue;
    Value& value = summary.values.emplace_back(placed_value(plan, kernel, operand));
    value.rejected = operand.rejected;
    for (Rejection& other : value.rejected) {
      if (other.microseconds >= 0)
        other.microseconds = summary.microseconds * places.factor(operand, other.placement);
    }
    if (plan.target.is_gpu) call_ties(value.rejected, summary.microseconds);
  }
  order_by_op(summary.values, kernel.ops);
  const Limits& limits = plan.target.limits;
  summary.spaces = {
      space_of(plan, summary, {Placement::args, kernel.args_bytes, limits.args_bytes}),
      space_of(plan, summary, {Placement::constant, kernel.constant_bytes, limits.constant_bytes}),
      space_of(plan, summary, {Placement::shared, kernel.shared_bytes, limits.shared_bytes})};
  for (const KernelResources& entry : resources) {
    if (entry.arch == plan.target.name && entry.kernel == kernel.name) summary.resources = &entry;
  }
}

void warn_of_memory(const Target& target, Summary& summary) {
  const std::int64_t room = estimate::whole_bytes(target.costs->memory_megabytes * (1 << 20));
  if (room == 0 || summary.cost.device_bytes <= room) return;
  summary.warnings.push_back(fmt::format(
      "the run needs {} of device memory, and {} has {}; --memory shows whether chunks would fit",
      bytes_text(summary.cost.device_bytes), target.card.empty() ? target.name : target.card,
      bytes_text(room)));
}

}  // namespace

std::string Value::place_text() const {
  return offset ? fmt::format("{} +{}", name_of(placement), *offset)
                : std::string(name_of(placement));
}

std::string Space::budget_text() const {
  return fmt::format("{} of {}", bytes_text(used), bytes_text(limit));
}

std::vector<const Value*> Summary::values() const {
  std::vector<const Value*> all;
  all.reserve(host_values.size());
  for (const Value& value : host_values) all.push_back(&value);
  for (const KernelSummary& kernel : kernels) {
    for (const Value& value : kernel.values) all.push_back(&value);
  }
  return all;
}

Summary summarize(const Plan& plan, std::span<const KernelResources> resources) {
  Summary summary;
  std::map<std::string_view, std::size_t> kernel_index;
  for (const Kernel& kernel : plan.kernels) {
    kernel_index.emplace(kernel.name, summary.kernels.size());
    summary.kernels.push_back({.kernel = &kernel});
  }
  summary.cost = estimate::estimate_run(plan);
  for (std::size_t at = 0; at < plan.steps.size(); ++at) {
    if (!plan.steps[at].is_kernel) continue;
    KernelSummary& kernel = summary.kernels[plan.steps[at].index];
    kernel.setup = plan.steps[at].setup;
    kernel.bytes_moved = estimate::whole_bytes(summary.cost.steps[at].bytes);
    kernel.microseconds = summary.cost.steps[at].microseconds;
  }
  for (const FoldedValue& folded : plan.folded) {
    const auto reader = kernel_index.find(folded.kernel);
    auto& values =
        reader == kernel_index.end() ? summary.host_values : summary.kernels[reader->second].values;
    values.push_back(
        {folded.name, folded.op, folded.placement, folded.bytes, folded.reason, folded.kernel});
  }
  order_by_op(summary.host_values, {});
  for (KernelSummary& kernel : summary.kernels) complete(plan, resources, kernel);

  summary.warnings = plan.warnings;
  warn_of_memory(plan.target, summary);
  summary.notes = plan.notes;
  const std::string& note = plan.target.note;
  if (!note.empty() && std::find(plan.notes.begin(), plan.notes.end(), note) == plan.notes.end()) {
    summary.notes.push_back(note);
  }
  return summary;
}

}  // namespace perch::explain
