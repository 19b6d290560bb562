#include "runtime/streaming/run_planning.h"

#include <algorithm>

#include "core/base/system/cores.h"
#include "core/base/text.h"
#include "core/elaborate/elaborate.h"

namespace perch::streaming {

ChunkRequest request_for(const SharedState& shared, DataSite site) {
  return {.site = site,
          .on_gpu = shared.device.is_gpu(),
          .cores = usable_core_count(),
          .uses_thrust = shared.uses_thrust,
          .own_allocator = static_cast<bool>(shared.options.allocator.allocate)};
}

void apply_split(const Graph& graph, std::span<const Dims> shapes, const std::string& split,
                 ChunkRequest& request) {
  if (split.empty()) return;
  if (split.size() == 1 && split[0] >= '0' && split[0] <= '7') {
    const std::size_t axis = split[0] - '0';
    if (!shapes.empty() &&
        std::ranges::none_of(shapes, [&](const Dims& shape) { return axis < shape.size(); })) {
      fail(fmt::format("no input has an axis {}", split), "axes count from 0.");
    }
    request.axis = axis;
    return;
  }
  std::vector<std::string> names;
  for (std::size_t input = 0; input < graph.inputs.size(); ++input) {
    const std::vector<DeclaredAxis> axes =
        graph.inputs[input].shape.value_or(std::vector<DeclaredAxis>());
    for (std::size_t axis = 0; axis < std::min(axes.size(), shapes[input].size()); ++axis) {
      if (!axes[axis].name.empty()) names.push_back(axes[axis].name);
      if (axes[axis].name != split || request.axis.value_or(axis) != axis) continue;
      request.axis = axis;
      request.inputs.push_back(input);
    }
  }
  if (!request.axis)
    fail(fmt::format("no input has an axis {}", quote(split)), suggest(split, names));
}

void add_chunks(Plan& plan, const SharedState& shared, const Graph& graph,
                std::span<const Dims> shapes, ChunkRequest request) {
  request.keeps_state = plan.input_count > graph.inputs.size();
  plan.chunks = std::make_shared<const ChunkPlan>(
      plan_chunks(elaborate_for_chunks(graph, shapes), plan, shared.request, request));
}

}  // namespace perch::streaming
