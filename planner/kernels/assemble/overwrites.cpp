#include "planner/kernels/assemble/overwrites.h"

namespace perch::planner {
namespace {

// Whether the step reads the buffer only at the position that it then stores to.
bool reads_in_place(const std::variant<Draft, AlgorithmDraft>& step, BufferId buffer) {
  const Draft* draft = std::get_if<Draft>(&step);
  return draft != nullptr && draft->form == Kernel::Form::flat &&
         !draft->read_elsewhere.contains(buffer);
}

}  // namespace

Plan find_safe_overwrites(const Drafts& drafts, Plan plan) {
  std::vector<std::ptrdiff_t> last_read(plan.buffers.size(), -1);
  std::vector<std::ptrdiff_t> written(plan.buffers.size(), -1);
  for (std::ptrdiff_t at = 0; at < std::ssize(plan.steps); ++at) {
    for (const BufferId buffer : plan.steps[at].reads) last_read[buffer] = at;
    for (const BufferId buffer : plan.steps[at].writes) written[buffer] = at;
  }
  for (std::size_t output = plan.input_count; output < plan.ports.size(); ++output) {
    const BufferId target = plan.ports[output].buffer;
    for (std::size_t input = 0; input < plan.input_count; ++input) {
      const BufferId source = plan.ports[input].buffer;
      if (size_of(plan.buffers[source].type) != size_of(plan.buffers[target].type) ||
          sample_of(drafts.storage.shape_of(source)) !=
              sample_of(drafts.storage.shape_of(target))) {
        continue;
      }
      const std::ptrdiff_t step = written[target];
      if (last_read[source] < step ||
          (last_read[source] == step && reads_in_place(drafts.steps[step], source))) {
        plan.ports[output].may_overwrite.push_back(input);
      }
    }
  }
  return plan;
}

}  // namespace perch::planner
