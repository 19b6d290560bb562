#include "runtime/measure/place_advice.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/base/types/type_table.h"
#include "core/elaborate/elaborate.h"
#include "planner/placement/place.h"
#include "planner/planner.h"
#include "runtime/measure/probe.h"

namespace perch::measure {
namespace {

std::vector<std::string> shared_declaration(const PlaceQuestion& question) {
  constexpr std::int64_t most_static_bytes = 48 * 1024;
  const std::string_view type = info_of(question.type).cuda_name;
  const bool dynamic = question.bytes() > most_static_bytes;
  std::vector<std::string> lines{
      fmt::format("__global__ void kernel(const {}* __restrict__ source) {{", type),
      dynamic ? fmt::format("  extern __shared__ {} table[];", type)
              : fmt::format("  __shared__ {} table[{}];", type, question.entries()),
      fmt::format("  for (int i = threadIdx.x; i < {}; i += blockDim.x) table[i] = source[i];",
                  question.entries()),
      "  __syncthreads();",
      "  // Loop over many elements here, to repay the copy.",
      "}"};
  if (dynamic) {
    lines.push_back(
        fmt::format("// Launch with {} bytes of dynamic shared memory, after:", question.bytes()));
    lines.push_back(fmt::format(
        "// cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, {});",
        question.bytes()));
  }
  return lines;
}

std::vector<std::string> declaration_of(const PlaceQuestion& question, Placement placement,
                                        const Target& target) {
  const std::string_view type = info_of(question.type).cuda_name;
  const std::string name = question.shape.empty() ? "value" : "table";
  const std::string variable = fmt::format(
      "{} {}{}", type, name, question.shape.empty() ? "" : fmt::format("[{}]", question.entries()));
  switch (placement) {
    case Placement::literal: return {fmt::format("constexpr {} = {{/* its value */}};", variable)};
    case Placement::args:
      if (question.shape.empty()) return {fmt::format("__global__ void kernel({});", variable)};
      // Where the toolkit has it, __grid_constant__ saves each thread a copy in local memory.
      return {fmt::format("struct Arguments {{ {}; }};", variable),
              fmt::format("__global__ void kernel(const {}Arguments arguments);",
                          target.buildable ? "__grid_constant__ " : "")};
    case Placement::constant:
      return {fmt::format("__constant__ {};", variable),
              fmt::format("// After each change: cudaMemcpyToSymbolAsync({}, source, sizeof {});",
                          name, name)};
    case Placement::shared: return shared_declaration(question);
    default: return {fmt::format("__global__ void kernel(const {}* __restrict__ {});", type, name)};
  }
}

}  // namespace

PlaceAdvice advise(const PlaceQuestion& question, const Target& target) {
  // A probe has f32 values, and folds fixed entries on the host, so a table of those is probed as
  // one scalar. The value is given its real type and size before it is placed again.
  constexpr std::int64_t most_probed_entries = 1 << 16;
  const bool fixed_entries = question.pattern == Pattern::uniform || question.entries() == 1;
  const bool is_scalar = question.entries() == 1;
  const Probe probe{
      .pattern = fixed_entries ? Pattern::uniform : question.pattern,
      .entries = {fixed_entries ? 1 : std::min(question.entries(), most_probed_entries)},
      .length = question.length,
      .changes = is_scalar ? question.changes : Changes::rarely};
  const std::optional<Dims> shapes[] = {probe_shape(probe)};
  PlanRequest request;
  if (!is_scalar) request.pins["t0"] = Placement::global;
  Plan plan = make_plan(elaborate(probe_graph(probe), shapes), target, request);

  // A plan is for a size class, and this answer for one length.
  Kernel& kernel = plan.kernels.at(0);
  kernel.typical_bytes *= static_cast<double>(question.length) / kernel.typical_count;
  kernel.typical_count = static_cast<double>(question.length);
  const auto operand =
      std::find_if(kernel.operands.begin(), kernel.operands.end(),
                   [&](const Operand& each) { return plan.buffers[each.buffer].on_host(); });
  PlaceAdvice advice;
  if (operand == kernel.operands.end()) {
    advice = {plan.folded.at(0).placement, plan.folded.at(0).reason,
              planner::place_values(plan, request).kernels[0].microseconds};
  } else {
    Buffer& buffer = plan.buffers[operand->buffer];
    buffer.type = question.type;
    buffer.fixed_bytes = question.bytes();
    buffer.changes = question.changes;
    buffer.pin.reset();
    operand->placed = true;
    operand->pattern = probe.pattern;
    if (probe.pattern <= Pattern::swept) operand->reads = static_cast<double>(question.entries());
    const auto index = operand - kernel.operands.begin();
    const Kernel placed = planner::place_values(plan, request).kernels[0];
    const Operand& value = placed.operands[index];
    advice = {value.placement, value.reason, placed.microseconds, value.rejected};
  }
  if (target.is_gpu) advice.declaration = declaration_of(question, advice.placement, target);
  return advice;
}

}  // namespace perch::measure
