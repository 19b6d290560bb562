#include "planner/kernels/assemble/overwrites.h"

#include <algorithm>

namespace perch::planner {
namespace {

// Whether the step reads `source` only at the position of `target` that it then stores to.
bool reads_in_place(const ExprPool& pool, const std::variant<Draft, AlgorithmDraft>& step,
                    BufferId source, BufferId target) {
  const Draft* draft = std::get_if<Draft>(&step);
  if (draft == nullptr) return false;
  if (draft->schedule != Schedule::rows && draft->schedule != Schedule::march) {
    return draft->form == Kernel::Form::flat && !draft->read_elsewhere.contains(source);
  }
  // These store an element only after the last time that they read it.
  const auto write = std::ranges::find(draft->writes, target, &Draft::Write::buffer);
  return write != draft->writes.end() && !write->per_row &&
         std::ranges::all_of(draft->loads(pool), [&](ExprId load) {
           return buffer_of(pool[load]) != source || pool[load].args[0] == write->address;
         });
}

}  // namespace

Plan find_safe_overwrites(const ExprPool& pool, const Drafts& drafts, Plan plan) {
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
          (last_read[source] == step && reads_in_place(pool, drafts.steps[step], source, target))) {
        plan.ports[output].may_overwrite.push_back(input);
      }
    }
  }
  return plan;
}

}  // namespace perch::planner
