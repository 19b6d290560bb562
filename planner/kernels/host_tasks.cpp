#include "planner/kernels/host_tasks.h"

#include <algorithm>
#include <unordered_set>

#include "core/ir/linearize.h"
#include "planner/arrays/describe.h"

namespace perch::planner {
namespace {

// What earlier tasks have computed is read back rather than computed again.
HostTask task_for(Planning& planning, ExprId element, std::int64_t count) {
  HostTask task{.count = count};
  const ExprPool& pool = planning.pool;
  const IsLeaf computed_before = [&](ExprId id) { return planning.host_copies.contains(id); };
  const auto finish = [&](ExprId id, Instruction& step, Program& program) {
    if (computed_before(id)) {
      program.push_back({.prim = Prim::constant});
      step = {Prim::load,
              step.type,
              {static_cast<Register>(program.size() - 1), no_register, no_register},
              static_cast<Word>(planning.host_copies.at(id))};
    } else if (pool[id].is_size_formula() && step.prim != Prim::constant) {
      planning.read_size(id, step, program);
      task.reads_sizes = true;
    }
    if (step.prim == Prim::load) task.reads.push_back(static_cast<BufferId>(step.immediate));
  };
  task.program = linearize(pool, {element}, computed_before, finish).program;
  std::sort(task.reads.begin(), task.reads.end());
  task.reads.erase(std::unique(task.reads.begin(), task.reads.end()), task.reads.end());
  return task;
}

HostTask task_for_array(Planning& planning, const ArrayFacts& facts, ExprId array) {
  const Shape& shape = planning.pool[array].shape;
  Lowering lowering(planning, facts, Lowering::on_host);
  const ExprId flat = planning.pool.scalar(Prim::coordinate, Type::i64, {});
  return task_for(planning, lowering.element(array, lowering.unravel(flat, shape)),
                  element_count(shape).sample());
}

BufferId add_task(Planning& planning, ExprId id, HostTask task) {
  const Shape& shape = planning.pool[id].shape;
  if (const std::optional<std::size_t> converted = parameter_converted_by(planning, id)) {
    const TypedParameter& parameter = planning.typed.parameters[*converted];
    task.result = planning.add_buffer({.name = parameter.name,
                                       .origin = Buffer::Origin::host,
                                       .type = planning.pool[id].type,
                                       .pin = planning.pin_of(*converted),
                                       .span = parameter.span},
                                      shape);
  } else {
    task.result = planning.add_buffer_for(id, Buffer::Origin::host, shape);
    if (const std::optional<std::size_t> table = planning.table_defined_by(id)) {
      planning.plan.buffers[task.result].pin = planning.pin_of(*table);
    } else {
      planning.plan.buffers[task.result].from = describe(planning, id);
    }
  }
  Changes changes = task.reads_sizes ? Changes::often : Changes::never;
  for (const BufferId read : task.reads)
    changes = std::max(changes, planning.plan.buffers[read].changes);
  planning.plan.buffers[task.result].changes = changes;
  planning.plan.host_tasks.push_back(std::move(task));
  return planning.host_copies[id] = planning.plan.host_tasks.back().result;
}

}  // namespace

std::optional<std::size_t> parameter_converted_by(const Planning& planning, ExprId id) {
  if (planning.pool[id].prim != Prim::cast || planning.table_defined_by(id)) return std::nullopt;
  const ExprNode& source = planning.pool[planning.pool[id].args[0]];
  // No operand is truncated just to meet another, so that is work in its own right.
  if (is_float(source.type) && is_integer(planning.pool[id].type)) return std::nullopt;
  if (source.prim == Prim::parameter) return source.immediate;
  if (source.prim != Prim::load) return std::nullopt;
  const Buffer& buffer = planning.plan.buffers[source.immediate];
  if (buffer.origin != Buffer::Origin::parameter || !buffer.shape.empty()) return std::nullopt;
  return buffer.index;
}

BufferId compute_array_on_host(Planning& planning, const ArrayFacts& facts, ExprId array) {
  if (planning.host_copies.contains(array)) return planning.host_copies.at(array);
  const BufferId buffer = add_task(planning, array, task_for_array(planning, facts, array));
  std::optional<Placement>& pin = planning.plan.buffers[buffer].pin;
  if (!pin) pin = facts.traits[array].pin;
  return buffer;
}

BufferId compute_scalar_on_host(Planning& planning, ExprId scalar) {
  if (planning.host_copies.contains(scalar)) return planning.host_copies.at(scalar);
  return add_task(planning, scalar, task_for(planning, scalar, 1));
}

void add_checks(Planning& planning, const ArrayFacts& facts) {
  std::unordered_set<ExprId> checked;
  for (const Requirement& requirement : planning.pool.requirements()) {
    const bool dead = requirement.owner >= 0 && !planning.typed.nodes[requirement.owner].live;
    if (dead || facts.traits[requirement.condition].needs_device ||
        !is_fixed(planning.pool[requirement.condition].shape) ||
        !checked.insert(requirement.condition).second) {
      continue;
    }
    HostTask task = task_for_array(planning, facts, requirement.condition);
    task.failure = requirement.message;
    task.span = planning.owner_span(requirement.owner);
    planning.plan.host_tasks.push_back(std::move(task));
  }
}

}  // namespace perch::planner
