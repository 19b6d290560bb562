#include "planner/kernels/hoist.h"

#include <unordered_set>

#include "core/ir/walk.h"
#include "planner/kernels/host_tasks.h"

namespace perch::planner {
namespace {

// Single entries of a larger table travel by themselves.
constexpr std::int64_t most_bytes_sent_whole = 256;

struct Hoisting {
  bool movable = false;          // the host can compute it
  bool holds_users = false;      // it is pinned, or is exact work on something that is
  std::optional<Placement> pin;  // what it passes on to a result
};

bool is_worth_a_task(const Planning& planning, const ExprNode& node) {
  if (node.is_size_formula()) return false;
  if (node.prim != Prim::load || planning.pool[node.args[0]].prim != Prim::constant) return true;
  const Buffer& buffer = planning.plan.buffers[node.immediate];
  return buffer.fixed_bytes > most_bytes_sent_whole && !travels(buffer.pin);
}

Hoisting hoisting_of(const Planning& planning, ExprId id,
                     std::unordered_map<ExprId, Hoisting>& known) {
  const ExprNode& node = planning.pool[id];
  Hoisting own{.movable = node.variation <= Variation::uniform && !node.in_loop()};
  if (node.is_size_formula()) return own;
  for (const ExprId arg : node.args) {
    own.holds_users = own.holds_users || known[arg].holds_users;
    if (!own.pin) own.pin = known[arg].pin;
  }
  if (node.prim == Prim::load && travels(planning.plan.buffers[node.immediate].pin)) {
    own.pin = planning.plan.buffers[node.immediate].pin;
    own.holds_users = true;
  }
  // A function's last bits depend on where it runs, and a pin must not change a result.
  if (is_approximate(node.prim) || node.prim == Prim::loop_result) own.holds_users = false;
  if (own.holds_users && !parameter_converted_by(planning, id)) own.movable = false;
  return own;
}

}  // namespace

void hoist(Planning& planning, Draft& draft) {
  ExprPool& pool = planning.pool;
  const std::vector<ExprId> values = draft.values();
  std::unordered_map<ExprId, Hoisting> known;
  for (const ExprId id : reachable(pool, values)) known[id] = hoisting_of(planning, id, known);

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
    if (!known[id].movable || !is_worth_a_task(planning, pool[id])) continue;
    const BufferId buffer = compute_scalar_on_host(planning, id);
    if (known[id].pin) planning.plan.buffers[buffer].pin = known[id].pin;
    pool.set_owner(pool[id].owner);
    replacements[id] = planning.load(buffer, pool.integer(0));
  }
  substitute(pool, body, replacements);
  draft.replace_values(replacements);
}

}  // namespace perch::planner
