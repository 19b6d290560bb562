#include "planner/arrays/assign_buffers.h"

#include <algorithm>
#include <unordered_set>

#include "core/ir/native/native_op.h"
#include "planner/arrays/describe.h"

namespace perch::planner {
namespace {

// Whole-array steps and users' device functions write and read dense memory only.
std::unordered_set<ExprId> needing_dense_buffers(const Problem& problem,
                                                 const std::vector<Traits>& traits) {
  const ExprPool& pool = problem.pool;
  std::unordered_set<ExprId> dense;
  for (ExprId id{}; id < std::ssize(traits); ++id) {
    if (!traits[id].live) continue;
    if (is_all_of_table(pool, pool[id])) dense.insert(behind_reshapes(pool, pool[id].args[0]));
    if (!is_whole_array_step(pool[id].prim)) continue;
    dense.insert(id);
    if (!problem.is_device_step(pool[id])) continue;
    for (const ExprId arg : operands_read(pool[id])) dense.insert(behind_reshapes(pool, arg));
  }
  return dense;
}

}  // namespace

BufferAssignment assign_buffers(const Problem& problem, const std::vector<Traits>& traits,
                                const std::vector<Timing>& timings) {
  BufferAssignment assigned{Storage(problem)};
  Storage& storage = assigned.storage;
  const ExprPool& pool = problem.pool;
  const std::vector<Port>& ports = storage.ports();
  const std::unordered_set<ExprId> dense_only = needing_dense_buffers(problem, traits);
  const auto settle = [&](ExprId id, BufferId buffer) {
    assigned.buffers[id] = buffer;
    assigned.roots.push_back({id, buffer, timings[id].level, false, timings[id].needs_window});
  };

  std::vector<Root> copies;
  for (std::size_t index = 0; index < problem.typed.outputs.size(); ++index) {
    const ExprId id = problem.typed.outputs[index].expr.id();
    const Port& port = ports[problem.typed.inputs.size() + index];
    // Kernels read what the host has from the host's copy, where the planner can place it.
    const bool elsewhere =
        pool[id].prim == Prim::input ||
        (timings[id].keep == Timing::Keep::for_later && !traits[id].needs_device);
    if (elsewhere || assigned.buffers.contains(id) || (!port.dense && dense_only.contains(id))) {
      const bool stored = timings[id].keep == Timing::Keep::for_all;
      copies.push_back({id, port.buffer, timings[id].level + (stored ? 1 : 0), true,
                        !stored && timings[id].needs_window});
    } else {
      settle(id, port.buffer);
    }
  }

  for (ExprId id{}; id < std::ssize(timings); ++id) {
    if (!traits[id].live || assigned.buffers.contains(id)) continue;
    const Timing::Keep keep = timings[id].keep;
    if (pool[id].prim == Prim::input && keep != Timing::Keep::for_all) {
      assigned.buffers[id] = ports[pool[id].immediate].buffer;
    } else if (keep == Timing::Keep::for_all ||
               (keep == Timing::Keep::for_later && traits[id].needs_device)) {
      const BufferId made = storage.add_for(id, Buffer::Origin::device, pool[id].shape);
      Buffer& buffer = storage[made];
      buffer.changes = traits[id].changes;
      if (buffer.op.empty()) buffer.op = problem.owner_name(traits[id].first_user);
      if (is_in_memory(traits[id].pin)) buffer.pin = traits[id].pin;
      if (pool[id].variation <= Variation::uniform) buffer.from = describe(problem, storage, id);
      settle(id, made);
    }
  }

  assigned.roots.insert(assigned.roots.end(), copies.begin(), copies.end());
  std::stable_sort(assigned.roots.begin(), assigned.roots.end(),
                   [](const Root& a, const Root& b) { return a.level < b.level; });
  return assigned;
}

}  // namespace perch::planner
