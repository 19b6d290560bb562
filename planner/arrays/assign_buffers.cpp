#include "planner/arrays/assign_buffers.h"

#include <algorithm>
#include <unordered_set>

#include "core/base/text.h"
#include "planner/arrays/describe.h"

namespace perch::planner {
namespace {

void add_port(Planning& planning, const std::string& name, const Span& span, const Expr& value,
              Buffer::Origin origin) {
  const std::size_t port = planning.plan.ports.size();
  const std::vector<Dims>& strides = planning.request.strides;
  const bool dense = port >= strides.size() || strides[port].empty();
  if (!dense && strides[port].size() != value.rank()) {
    fail(span, cat(quote(name), " has the shape ", sample_of(value.shape()),
                   ", but the array given for it has ", strides[port].size(), " axes"));
  }
  const bool used = origin == Buffer::Origin::output || planning.typed.inputs[port].live;
  const BufferId buffer = planning.add_buffer({.name = name,
                                               .origin = origin,
                                               .index = static_cast<std::int32_t>(port),
                                               .type = value.type(),
                                               .op = name,
                                               .span = span},
                                              used ? value.shape() : Shape{0});
  planning.plan.ports.push_back({.name = name, .buffer = buffer, .dense = dense, .used = used});
}

// Whole-array steps write and read dense memory only.
std::unordered_set<ExprId> needing_dense_buffers(const ExprPool& pool,
                                                 const std::vector<Traits>& traits) {
  std::unordered_set<ExprId> dense;
  for (ExprId id{}; id < std::ssize(traits); ++id) {
    if (!traits[id].live || !is_whole_array_step(pool[id].prim)) continue;
    dense.insert(id);
    if (!is_algorithm(pool[id].prim)) continue;
    for (const ExprId arg : pool[id].args) dense.insert(behind_reshapes(pool, arg));
  }
  return dense;
}

}  // namespace

void add_ports(Planning& planning) {
  const TypedGraph& typed = planning.typed;
  planning.plan.input_count = typed.inputs.size();
  for (std::size_t index = 0; index < typed.inputs.size(); ++index) {
    add_port(planning, typed.inputs[index].name, typed.inputs[index].span, typed.inputs[index].expr,
             Buffer::Origin::input);
  }
  for (std::size_t index = 0; index < typed.outputs.size(); ++index) {
    add_port(planning, typed.outputs[index].name, typed.outputs[index].span,
             typed.outputs[index].expr, Buffer::Origin::output);
  }
}

Homes assign_buffers(Planning& planning, const std::vector<Traits>& traits,
                     const std::vector<Timing>& timings) {
  Homes homes;
  const ExprPool& pool = planning.pool;
  const std::vector<Port>& ports = planning.plan.ports;
  const std::unordered_set<ExprId> dense_only = needing_dense_buffers(pool, traits);
  const auto settle = [&](ExprId id, BufferId buffer) {
    homes.buffers[id] = buffer;
    homes.roots.push_back({id, buffer, timings[id].stage});
  };

  std::vector<Root> copies;
  for (std::size_t index = 0; index < planning.typed.outputs.size(); ++index) {
    const ExprId id = planning.typed.outputs[index].expr.id();
    const Port& port = ports[planning.plan.input_count + index];
    // Kernels read what the host has from the host's copy, where the planner can place it.
    const bool elsewhere =
        pool[id].prim == Prim::input ||
        (timings[id].keep == Timing::Keep::for_later && !traits[id].needs_device);
    if (elsewhere || homes.buffers.contains(id) || (!port.dense && dense_only.contains(id))) {
      const bool stored = timings[id].keep == Timing::Keep::for_all;
      copies.push_back({id, port.buffer, timings[id].stage + (stored ? 1 : 0), true});
    } else {
      settle(id, port.buffer);
    }
  }

  for (ExprId id{}; id < std::ssize(timings); ++id) {
    if (!traits[id].live || homes.buffers.contains(id)) continue;
    const Timing::Keep keep = timings[id].keep;
    if (pool[id].prim == Prim::input && keep != Timing::Keep::for_all) {
      homes.buffers[id] = ports[pool[id].immediate].buffer;
    } else if (keep == Timing::Keep::for_all ||
               (keep == Timing::Keep::for_later && traits[id].needs_device)) {
      const BufferId made = planning.add_buffer_for(id, Buffer::Origin::device, pool[id].shape);
      Buffer& buffer = planning.plan.buffers[made];
      buffer.changes = traits[id].changes;
      if (buffer.op.empty()) buffer.op = planning.owner_name(traits[id].first_user);
      if (is_in_memory(traits[id].pin)) buffer.pin = traits[id].pin;
      if (pool[id].variation <= Variation::uniform) buffer.from = describe(planning, id);
      settle(id, made);
    }
  }

  homes.roots.insert(homes.roots.end(), copies.begin(), copies.end());
  std::stable_sort(homes.roots.begin(), homes.roots.end(),
                   [](const Root& a, const Root& b) { return a.stage < b.stage; });
  for (const Root& root : homes.roots) {
    if (pool[root.id].prim != Prim::compress || root.is_copy) continue;
    planning.length_buffers.emplace(pool[root.id].args[1], root.buffer);
  }
  return homes;
}

}  // namespace perch::planner
