#include "planner/kernels/hoist.h"

#include <unordered_set>

#include "core/ir/walk.h"
#include "planner/kernels/host_values.h"

namespace perch::planner {
namespace {

// Single entries of a larger table travel by themselves.
constexpr std::int64_t most_bytes_sent_whole = 256;

struct Hoisting {
  bool movable = false;          // the host can compute it
  bool holds_users = false;      // it is pinned, or is exact work on something that is
  std::optional<Placement> pin;  // what it passes on to a result
};

bool is_worth_a_task(const Problem& problem, const Storage& storage, const ExprNode& node) {
  if (node.is_size_formula()) return false;
  if (node.prim != Prim::load || problem.pool[node.args[0]].prim != Prim::constant) return true;
  const Buffer& buffer = storage[buffer_of(node)];
  return buffer.fixed_bytes > most_bytes_sent_whole && !travels(buffer.pin);
}

Hoisting hoisting_of(const Problem& problem, const Storage& storage, ExprId id,
                     std::unordered_map<ExprId, Hoisting>& known) {
  const ExprNode& node = problem.pool[id];
  Hoisting own{.movable = node.variation <= Variation::uniform && !node.in_loop()};
  if (node.is_size_formula()) return own;
  for (const ExprId arg : node.args) {
    own.holds_users = own.holds_users || known[arg].holds_users;
    if (!own.pin) own.pin = known[arg].pin;
  }
  if (node.prim == Prim::load && travels(storage[buffer_of(node)].pin)) {
    own.pin = storage[buffer_of(node)].pin;
    own.holds_users = true;
  }
  // A function's last bits depend on where it runs, and a pin must not change a result.
  if (is_approximate(node.prim) || node.prim == Prim::loop_result) own.holds_users = false;
  if (own.holds_users && !parameter_converted_by(problem, storage, id)) own.movable = false;
  return own;
}

BufferId compute_on_host(const Problem& problem, Drafts& drafts, ExprId scalar) {
  if (drafts.host_values.contains(scalar)) return drafts.host_values.at(scalar);
  const BufferId buffer = add_host_value(problem, drafts, scalar);
  add_host_task(problem, drafts, {.element = scalar, .result = buffer});
  return buffer;
}

void hoist_from(const Problem& problem, Drafts& drafts, Draft& draft) {
  Storage& storage = drafts.storage;
  ExprPool& pool = problem.pool;
  const std::vector<ExprId> values = draft.values();
  std::unordered_map<ExprId, Hoisting> known;
  for (const ExprId id : reachable(pool, values))
    known[id] = hoisting_of(problem, storage, id, known);

  const std::vector<ExprId> body =
      reachable(pool, values, [&](ExprId id) { return known[id].movable; });
  // An entry of a table that the kernel reads anyway is already there.
  std::unordered_set<Word> read_anyway;
  for (const ExprId id : body) {
    if (pool[id].prim == Prim::load && !known[id].movable) read_anyway.insert(pool[id].immediate);
  }
  std::unordered_map<ExprId, ExprId> replacements;
  for (const ExprId id : body) {
    if (pool[id].prim == Prim::load && read_anyway.contains(pool[id].immediate) &&
        pool[pool[id].args[0]].prim == Prim::constant) {
      continue;
    }
    if (!known[id].movable || !is_worth_a_task(problem, storage, pool[id])) continue;
    const BufferId buffer = compute_on_host(problem, drafts, id);
    if (known[id].pin) storage[buffer].pin = known[id].pin;
    pool.set_owner(pool[id].owner);
    replacements[id] = storage.load(buffer, pool.integer(0));
  }
  substitute(pool, body, replacements);
  draft.replace_values(replacements);
}

}  // namespace

Drafts hoist(const Problem& problem, Drafts drafts) {
  for (auto& step : drafts.steps) {
    if (Draft* draft = std::get_if<Draft>(&step)) hoist_from(problem, drafts, *draft);
  }
  return drafts;
}

}  // namespace perch::planner
