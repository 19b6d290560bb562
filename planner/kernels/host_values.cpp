#include "planner/kernels/host_values.h"

#include <algorithm>
#include <utility>

#include "core/ir/walk.h"
#include "planner/arrays/describe.h"

namespace perch::planner {

std::optional<std::size_t> parameter_converted_by(const Problem& problem, const Storage& storage,
                                                  ExprId id) {
  const ExprNode& node = problem.pool[id];
  if (node.prim != Prim::cast || problem.table_defined_by(id)) return std::nullopt;
  const ExprNode& source = problem.pool[node.args[0]];
  // No operand is truncated just to meet another, so that is work in its own right.
  if (is_float(source.type) && is_integer(node.type)) return std::nullopt;
  if (source.prim == Prim::parameter) return source.immediate;
  if (source.prim != Prim::load) return std::nullopt;
  const BufferId loaded = buffer_of(source);
  if (storage[loaded].origin != Buffer::Origin::parameter || !storage.shape_of(loaded).empty())
    return std::nullopt;
  return storage[loaded].index;
}

BufferId add_host_value(const Problem& problem, Drafts& drafts, ExprId id) {
  Storage& storage = drafts.storage;
  const ExprNode& node = problem.pool[id];
  if (const std::optional<std::size_t> converted = parameter_converted_by(problem, storage, id)) {
    const TypedParameter& parameter = problem.typed.parameters[*converted];
    return drafts.host_values[id] = storage.add({.name = parameter.name,
                                                 .origin = Buffer::Origin::host,
                                                 .type = node.type,
                                                 .pin = problem.pin_of(*converted),
                                                 .span = parameter.span},
                                                node.shape);
  }
  const BufferId buffer = storage.add_for(id, Buffer::Origin::host, node.shape);
  if (const std::optional<std::size_t> table = problem.table_defined_by(id)) {
    storage[buffer].pin = problem.pin_of(*table);
  } else {
    storage[buffer].from = describe(problem, storage, id);
  }
  return drafts.host_values[id] = buffer;
}

void add_host_task(const Problem& problem, Drafts& drafts, HostDraft task) {
  if (task.result != no_buffer) {
    const IsLeaf has_task = [&](ExprId id) {
      return id != task.element && drafts.host_values.contains(id);
    };
    Changes changes = Changes::never;
    for (const ExprId id : reachable(problem.pool, {task.element}, has_task)) {
      const ExprNode& node = problem.pool[id];
      if (has_task(id) || node.prim == Prim::load) {
        changes = std::max(
            changes,
            drafts.storage[has_task(id) ? drafts.host_values.at(id) : buffer_of(node)].changes);
      } else if (node.variation == Variation::shape) {
        changes = Changes::often;
      }
    }
    drafts.storage[task.result].changes = changes;
  }
  drafts.host_tasks.push_back(std::move(task));
}

}  // namespace perch::planner
