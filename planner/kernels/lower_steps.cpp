#include "planner/kernels/lower_steps.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/base/text.h"
#include "core/ir/native/native_op.h"
#include "core/ir/recurrence.h"
#include "planner/kernels/host_tasks.h"
#include "planner/kernels/lower.h"
#include "planner/plan/size_class.h"

namespace perch::planner {
namespace {

// Where in `array` the kernel's element is: one index for each channel.
std::vector<Index> positions_in(ExprPool& pool, const std::vector<Traits>& traits,
                                const Group& group, const Index& own, ExprId array) {
  const Shape& shape = pool[array].shape;
  if (group.form != Kernel::Form::flat) {
    Index index;
    std::size_t kept = 0;
    std::size_t reduced = group.kept_axes;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      index.push_back(own[(group.reduced_axes >> axis & 1U) != 0 ? reduced++ : kept++]);
    }
    return {index};
  }
  const std::optional<std::size_t> axis = channel_axis(pool, traits, array);
  if (shape.size() == own.size() || !axis) return {own};
  std::vector<Index> channels;
  for (std::int64_t channel = 0; channel < shape[*axis].sample(); ++channel) {
    Index& index = channels.emplace_back(own);
    index.insert(index.begin() + static_cast<std::ptrdiff_t>(*axis), pool.integer(channel));
  }
  return channels;
}

// Whether the guards leave each extent only one value.
bool is_settled(ExprPool& pool, const Shape& shape) {
  const auto is_constant = [&](ExprId id) { return pool[id].prim == Prim::constant; };
  std::unordered_set<ExprId> settled;
  for (const ExprId id : pool.guards()) {
    const ExprNode& guard = pool[id];
    if (guard.prim == Prim::eq && is_constant(guard.args[1])) {
      settled.insert(guard.args[0]);
    }
  }
  std::vector<ExprId> pending;
  for (const Size& extent : shape) pending.push_back(extent.id(pool));
  while (!pending.empty()) {
    const ExprId id = pending.back();
    pending.pop_back();
    if (!settled.insert(id).second) continue;
    const ExprNode& node = pool[id];
    // A formula starts from a run's extents, and from the present values of uniforms.
    const bool is_start = std::ranges::all_of(node.args, is_constant) || node.late;
    if (is_start && !is_constant(id)) return false;
    pending.insert(pending.end(), node.args.begin(), node.args.end());
  }
  return true;
}

// A range that is about as long as the input counts as the typical length of its class. A much
// longer or shorter one is scaled in coarse steps, so that nearby shapes still plan alike.
double typical_count_of(const Problem& problem, const Group& group) {
  constexpr double step = 8;
  const auto sample = static_cast<double>(element_count(group.domain).sample());
  if (is_settled(problem.pool, group.domain)) return sample;
  const Shape& walked = problem.pool[walked_array(problem.pool, group.roots[0])].shape;
  const double channels =
      sample > 0 ? static_cast<double>(element_count(walked).sample()) / sample : 1;
  const double ratio = sample > 0 && problem.longest_input > 0
                           ? sample * channels / static_cast<double>(problem.longest_input)
                           : 1;
  return typical_length(problem.size_class) / channels *
         std::pow(step, std::trunc(std::log(ratio) / std::log(step)));
}

void add_rounds(const ExprPool& pool, const RecurrenceParts& parts, const Index& at,
                Lowering& lowering, Draft& draft) {
  draft.segment = parts.segment;
  for (std::size_t k = 0; k < parts.states.size(); ++k) {
    draft.carried.push_back(
        {lowering.element(pool[parts.states[k]].args[0], at), lowering.element(parts.next[k], at)});
  }
}

Draft draft_kernel(const Problem& problem, const ArraySchedule& schedule, const Group& group,
                   Drafts& drafts) {
  ExprPool& pool = problem.pool;
  Draft draft{.form = group.form,
              .domain = group.domain,
              .kept_axes = group.kept_axes,
              .needs_window = group.needs_window,
              .typical_count = typical_count_of(problem, group),
              .schedule = group.scans || group.carries       ? Schedule::march
                          : group.form == Kernel::Form::flat ? Schedule::flat
                                                             : Schedule::rows};
  Index own;
  for (const Size& extent : group.domain) {
    own.push_back(extent.is(1) ? pool.integer(0)
                               : pool.scalar(Prim::coordinate, Type::i64, {}, own.size()));
  }

  Lowering lowering(problem, schedule, drafts, group.roots[0].level, own);
  for (const Root& root : group.roots) {
    const ExprNode& node = pool[root.id];
    const ExprId walked = walked_array(pool, root);
    const std::vector<Index> positions = positions_in(pool, schedule.traits, group, own, walked);
    lowering.owners.insert(node.owner);
    if (!is_accumulated(pool, root)) {
      for (const Index& at : positions) {
        draft.writes.push_back(
            {root.buffer, lowering.address(root.buffer, at), lowering.element(walked, at)});
      }
      if (!group.carries) continue;
      const RecurrenceParts parts = parts_of_recurrence(node);
      draft.writes.back().per_row = parts.only_ends;
      if (draft.carried.empty()) add_rounds(pool, parts, positions[0], lowering, draft);
      continue;
    }
    Draft::Total& total = draft.totals.emplace_back(Draft::Total{root.id, root.buffer});
    for (const Index& at : positions) {
      total.terms.push_back({lowering.element(walked, at),
                             node.args.size() > 1 ? lowering.element(node.args[1], at) : no_expr});
    }
    if (group.scans) {
      // A running total is stored as any other value is, if at all.
      Storage& storage = drafts.storage;
      total.buffer = storage.add({.name = storage[root.buffer].name + ".running",
                                  .type = node.type,
                                  .op = storage[root.buffer].op,
                                  .in_registers = true},
                                 node.shape);
      const ExprId address = lowering.address(root.buffer, own);
      draft.writes.push_back({root.buffer, address, storage.load(total.buffer, address)});
    }
  }
  draft.owners = std::move(lowering.owners);
  draft.literals = std::move(lowering.literals);
  draft.read_elsewhere = std::move(lowering.read_elsewhere);
  return draft;
}

// A callback writes all of its results at once, even those that nothing reads.
std::vector<BufferId> callback_buffers(const ExprPool& pool, const ArraySchedule& schedule,
                                       const Root& root, Storage& storage) {
  const CallbackParts parts = parts_of_callback(pool[root.id]);
  std::vector<BufferId> buffers(parts.zeros.size(), no_buffer);
  for (const auto& [id, buffer] : schedule.buffers) {
    if (pool[id].prim != Prim::callback || pool[id].args != pool[root.id].args) continue;
    const CallbackParts other = parts_of_callback(pool[id]);
    if (other.op == parts.op) buffers[other.result] = buffer;
  }
  for (std::size_t at = 0; at < buffers.size(); ++at) {
    if (buffers[at] != no_buffer) continue;
    const ExprNode& zeros = pool[parts.zeros[at]];
    const Buffer& used = storage[root.buffer];
    buffers[at] = storage.add({.name = fmt::format("{}.unused{}", used.op, at),
                               .type = zeros.type,
                               .op = used.op,
                               .span = used.span},
                              zeros.shape);
  }
  return buffers;
}

AlgorithmDraft draft_algorithm(const ExprPool& pool, const ArraySchedule& schedule,
                               const Root& root, Storage& storage) {
  AlgorithmDraft draft{root.id, {}, {root.buffer}};
  for (const ExprId arg : operands_read(pool[root.id])) {
    draft.reads.push_back(schedule.buffers.at(behind_reshapes(pool, arg)));
  }
  if (pool[root.id].prim == Prim::callback) {
    draft.writes = callback_buffers(pool, schedule, root, storage);
  }
  return draft;
}

// Those that other steps write.
std::vector<BufferId> buffers_read(const ExprPool& pool, const Storage& storage,
                                   const Draft& draft) {
  std::vector<BufferId> buffers;
  for (const ExprId id : draft.loads(pool)) {
    if (!storage[buffer_of(pool[id])].in_registers) buffers.push_back(buffer_of(pool[id]));
  }
  return buffers;
}

std::vector<Intermediate> intermediates_of(const Problem& problem, const ArraySchedule& schedule) {
  using Place = Intermediate::Place;
  std::vector<Intermediate> all;
  for (ExprId id{}; id < std::ssize(schedule.timings); ++id) {
    const Timing& timing = schedule.timings[id];
    if (timing.reason.empty()) continue;
    if (const auto stored = schedule.buffers.find(id);
        stored != schedule.buffers.end() &&
        (timing.keep == Timing::Keep::for_all ||
         schedule.storage[stored->second].origin == Buffer::Origin::device)) {
      all.push_back({schedule.storage[stored->second].name, Place::memory, timing.reason});
    } else {
      const std::string owner = problem.owner_name(problem.pool[id].owner);
      all.push_back({problem.node_defined_by(id) ? owner : "a part of " + owner,
                     timing.needs_window ? Place::registers : Place::computed_again,
                     timing.reason});
    }
  }
  return all;
}

// A step that reads no data of a run and writes no output is a setup step.
void note_if_setup(Storage& storage, const std::vector<BufferId>& reads,
                   const std::vector<BufferId>& writes) {
  const auto is_steady = [&](BufferId id) { return storage.is_steady(id); };
  const auto is_own = [&](BufferId id) { return storage[id].origin == Buffer::Origin::device; };
  if (!std::ranges::all_of(reads, is_steady) || !std::ranges::all_of(writes, is_own)) return;
  for (const BufferId id : writes) storage.set_steady(id);
}

}  // namespace

Drafts lower_steps(const Problem& problem, const ArraySchedule& schedule) {
  Drafts drafts{.storage = schedule.storage,
                .frozen = {problem.typed.frozen.begin(), problem.typed.frozen.end()},
                .intermediates = intermediates_of(problem, schedule)};
  std::set<BufferId> filled;  // by device steps
  for (const auto& step : schedule.steps) {
    if (const Group* group = std::get_if<Group>(&step)) {
      Draft draft = draft_kernel(problem, schedule, *group, drafts);
      note_if_setup(drafts.storage, buffers_read(problem.pool, drafts.storage, draft),
                    draft.written());
      drafts.steps.emplace_back(std::move(draft));
      continue;
    }
    const Root& root = std::get<Root>(step);
    if (filled.contains(root.buffer)) continue;
    const AlgorithmDraft draft = draft_algorithm(problem.pool, schedule, root, drafts.storage);
    filled.insert(draft.writes.begin(), draft.writes.end());
    // Each run learns the length of a compress anew.
    if (problem.pool[draft.id].prim != Prim::compress) {
      note_if_setup(drafts.storage, draft.reads, draft.writes);
    }
    drafts.steps.emplace_back(draft);
  }
  return add_host_tasks(problem, schedule, std::move(drafts));
}

}  // namespace perch::planner
