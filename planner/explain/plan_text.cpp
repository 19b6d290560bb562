#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/ir/native/native_op.h"
#include "planner/explain/chunks_text.h"
#include "planner/explain/comparison.h"
#include "planner/explain/explain.h"
#include "planner/explain/schedule_text.h"
#include "planner/explain/text_layout.h"
#include "planner/explain/wording.h"

namespace perch::explain {
namespace {

// " (985 us, 6.52x)"
std::string cost_of(const Rejection& rejection, const KernelSummary& kernel) {
  if (rejection.microseconds < 0 || is_tie(rejection, kernel.microseconds)) return "";
  const double factor = std::round(rejection.microseconds / kernel.microseconds * 100) / 100;
  return fmt::format(" ({}{})", time_text(rejection.microseconds),
                     factor > 1 ? fmt::format(", {}x", factor) : "");
}

// Neighbours that lost for one reason share a line.
std::string rejections_text(const std::vector<Rejection>& rejected, const KernelSummary& kernel) {
  std::string text;
  std::vector<std::string> places;
  for (auto place = rejected.begin(); place != rejected.end(); ++place) {
    const auto next = place + 1;
    const bool same_reason = next != rejected.end() && next->reason == place->reason;
    const std::string cost = cost_of(*place, kernel);
    const std::string_view name = name_of(place->placement);
    if (same_reason) {
      places.push_back(fmt::format("{}{}", name, cost == cost_of(*next, kernel) ? "" : cost));
    } else {
      text += paragraph("      - ",
                        fmt::format("not {}{}{}{}: {}", join(places, ", "),
                                    places.empty() ? "" : " or ", name, cost, place->reason));
      places.clear();
    }
  }
  return text;
}

// `kernel` is null for the values that stay on the host.
std::string values_text(const std::vector<Value>& values, const KernelSummary* kernel) {
  std::vector<Row> rows;
  rows.reserve(values.size());
  for (const Value& value : values) {
    rows.push_back({fmt::format("    {}", value.name), value.place_text(), value.type,
                    bytes_text(value.bytes)});
  }
  const std::vector<std::string> headings = aligned(rows);
  std::string text;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Value& value = values[index];
    if (index == 0 || value.op != values[index - 1].op) text += paragraph("  for ", value.op);
    text += headings[index];
    if (!value.from.empty()) text += paragraph("      = ", value.from);
    text += paragraph("      + ", value.reason);
    if (kernel != nullptr) text += rejections_text(value.rejected, *kernel);
  }
  return text;
}

std::string buffers_text(const Plan& plan, std::string_view lead,
                         const std::vector<BufferId>& buffers) {
  std::vector<std::string> parts;
  for (const BufferId id : buffers) {
    if (id < 0) continue;
    parts.push_back(fmt::format("{} {}", plan.buffers[id].name, type_text(plan, plan.buffers[id])));
  }
  return parts.empty() ? "" : paragraph(lead, join(parts, ", "));
}

std::string work_text(std::int64_t elements, std::int64_t bytes, double microseconds) {
  return paragraph("  work     ", fmt::format("{} element{}, {} moved; predicted {}",
                                              count_text(elements), elements == 1 ? "" : "s",
                                              bytes_text(bytes), time_text(microseconds)));
}

std::string launch_text(const KernelSummary& summary) {
  const Launch& launch = summary.kernel->launch;
  std::string text = fmt::format("{} threads a block", launch.threads);
  if (launch.elements_per_thread() > 1) {
    text += fmt::format(", {} elements a thread", launch.elements_per_thread());
  }
  if (const KernelResources* resources = summary.resources) {
    text += fmt::format("; {} registers, {}", resources->registers,
                        resources->spill_bytes > 0
                            ? fmt::format("{} spilled", bytes_text(resources->spill_bytes))
                            : "no spills");
  }
  return text;
}

std::string kernel_text(const Plan& plan, const KernelSummary& summary) {
  const Kernel& kernel = *summary.kernel;
  std::vector<BufferId> read;
  std::vector<BufferId> written;
  for (const Operand& operand : kernel.operands) {
    if (!operand.placed && !plan.buffers[operand.buffer].in_registers)
      (operand.written ? written : read).push_back(operand.buffer);
  }
  std::vector<std::string> budgets;
  for (const Space& space : summary.spaces) {
    budgets.push_back(fmt::format("{} {}", name_of(space.placement), space.budget_text()));
  }
  std::string text = paragraph(fmt::format("Kernel {}: ", kernel.name), join(kernel.ops, ", "));
  if (summary.setup) text += "  runs     only when what it reads has changed\n";
  text += buffers_text(plan, "  reads    ", read) + buffers_text(plan, "  writes   ", written);
  text += work_text(summary.elements, summary.bytes_moved, summary.microseconds);
  if (plan.target.is_gpu) {
    text += paragraph("  launch   ", launch_text(summary));
    text += paragraph("  schedule ", schedule_text(plan, kernel));
  }
  text += paragraph("  uses     ", join(budgets, ", "));
  if (!summary.values.empty()) text += '\n' + values_text(summary.values, &summary);
  return text;
}

std::string algorithm_text(const Plan& plan, const Step& step, const estimate::StepCost& cost) {
  const Algorithm& algorithm = plan.algorithms[step.index];
  const BufferId walked = algorithm.source != no_buffer ? algorithm.source : algorithm.result;
  return paragraph(algorithm.native ? fmt::format("Callback of {}: ", algorithm.native->name)
                                    : fmt::format("Device-wide {}: ", name_of(algorithm.kind)),
                   algorithm.op) +
         buffers_text(plan, "  reads    ", step.reads) +
         buffers_text(plan, "  writes   ", step.writes) +
         work_text(plan.sample_size(plan.buffers[walked].count), estimate::whole_bytes(cost.bytes),
                   cost.microseconds);
}

std::string total_text(const Plan& plan, const estimate::RunCost& cost) {
  std::string text = "predicted " + time_text(cost.microseconds);
  if (plan.target.is_gpu)
    text += fmt::format(", in {} of device memory", bytes_text(cost.device_bytes));
  return paragraph("Whole run: ", text);
}

std::string steps_text(const Plan& plan, const Summary& summary) {
  std::string text;
  if (!summary.host_values.empty()) {
    text += "\nOn the host\n" + values_text(summary.host_values, nullptr);
  }
  for (std::size_t at = 0; at < plan.steps.size(); ++at) {
    const Step& step = plan.steps[at];
    text += '\n';
    text += step.is_kernel ? kernel_text(plan, summary.kernels[step.index])
                           : algorithm_text(plan, step, summary.cost.steps[at]);
  }
  if (!plan.intermediates.empty()) text += "\nIntermediates\n";
  for (const Intermediate& value : plan.intermediates) {
    text += paragraph(fmt::format("  {}: ", value.name),
                      fmt::format("{}; {}", name_of(value.place), value.reason));
  }
  return text + '\n' + total_text(plan, summary.cost);
}

// Each remark once. One that holds for only some of the plans names them.
std::string remarks_text(std::span<const Plan> plans, std::span<const Summary> summaries) {
  struct Remark {
    std::string_view kind;
    std::string text;
    std::vector<std::string> archs;
  };
  std::vector<Remark> remarks;
  const auto add = [&](std::string_view kind, const std::string& text, const Plan& plan) {
    auto known = std::find_if(remarks.begin(), remarks.end(),
                              [&](const Remark& remark) { return remark.text == text; });
    if (known == remarks.end()) known = remarks.insert(known, {kind, text});
    known->archs.push_back(plan.target.name);
  };
  for (std::size_t index = 0; index < plans.size(); ++index) {
    for (const std::string& note : summaries[index].notes) add("note", note, plans[index]);
    for (const std::string& warning : summaries[index].warnings)
      add("warning", warning, plans[index]);
  }
  std::string text = remarks.empty() ? "" : "\n";
  for (const Remark& remark : remarks) {
    const bool general = remark.archs.size() >= plans.size();
    text += paragraph(
        fmt::format("{}: ", remark.kind),
        general ? remark.text : fmt::format("({}) {}", join(remark.archs, ", "), remark.text));
  }
  return text;
}

}  // namespace
}  // namespace perch::explain

namespace perch {

std::string plan_text(std::span<const Plan> plans, std::span<const KernelResources> resources) {
  std::vector<explain::Summary> summaries;
  summaries.reserve(plans.size());
  for (const Plan& plan : plans) summaries.push_back(explain::summarize(plan, resources));
  const Plan& first = plans.front();
  const std::string title = fmt::format("Plan{}{}", first.name.empty() ? "" : " of ", first.name);
  std::string text;
  if (plans.size() == 1) {
    text = explain::paragraph("", fmt::format("{} for {} ({})", title, first.target.name,
                                              explain::costs_text(first.target))) +
           explain::steps_text(first, summaries.front());
  } else {
    text = explain::paragraph("", fmt::format("{}; * marks a difference", title)) + '\n' +
           explain::comparison_text(plans, summaries);
  }
  text += explain::remarks_text(plans, summaries);
  for (const Plan& plan : plans) {
    if (!plan.chunks) continue;
    const std::string where = plans.size() > 1 ? " on " + plan.target.name : "";
    text += '\n' + explain::chunks_text(*plan.chunks, where);
  }
  return text;
}

}  // namespace perch
