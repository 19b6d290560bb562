#include "planner/arrays/scalar_graph.h"

#include <algorithm>
#include <unordered_set>

namespace perch::planner {

std::vector<ExprId> reachable(const ExprPool& pool, const std::vector<ExprId>& roots,
                              const IsLeaf& is_leaf) {
  std::unordered_set<ExprId> seen;
  std::vector<ExprId> found;
  const auto visit = [&](ExprId id) {
    if (seen.insert(id).second) found.push_back(id);
  };
  std::for_each(roots.begin(), roots.end(), visit);
  for (std::size_t next = 0; next < found.size(); ++next) {
    const ExprNode& node = pool[found[next]];
    if (node.is_size_formula() || (is_leaf && is_leaf(found[next]))) continue;
    std::for_each(node.args.begin(), node.args.end(), visit);
  }
  std::sort(found.begin(), found.end());
  return found;
}

void substitute(ExprPool& pool, const std::vector<ExprId>& order,
                std::unordered_map<ExprId, ExprId>& replacements) {
  for (const ExprId id : order) {
    if (replacements.contains(id)) continue;
    ExprNode node = pool[id];
    for (ExprId& arg : node.args) {
      if (const auto replaced = replacements.find(arg); replaced != replacements.end()) {
        arg = replaced->second;
      }
    }
    pool.set_owner(node.owner);
    replacements[id] = node.args == pool[id].args ? id : pool.add(std::move(node));
  }
}

Linear linearize(const ExprPool& pool, const std::vector<ExprId>& roots, const IsLeaf& is_leaf,
                 const std::function<void(ExprId, Instruction&, Program&)>& finish) {
  Linear linear;
  const auto emit = [&](ExprId id) {
    const ExprNode& node = pool[id];
    Instruction step{.prim = node.prim, .type = node.type, .immediate = node.immediate};
    if (!node.is_size_formula() && !is_leaf(id)) {
      for (std::size_t arg = 0; arg < node.args.size(); ++arg) {
        step.args[arg] = linear.registers.at(node.args[arg]);
      }
    }
    finish(id, step, linear.program);
    linear.registers[id] = static_cast<Register>(linear.program.size());
    linear.program.push_back(step);
    linear.sources.resize(linear.program.size(), id);
  };

  for (const ExprId id : reachable(pool, roots, is_leaf)) {
    if (pool[id].in_loop) continue;
    if (pool[id].prim == Prim::fold && !is_leaf(id)) {
      const ExprId state = pool[id].args[0];
      emit(state);
      const auto round = static_cast<Register>(linear.program.size());
      linear.program.push_back({.prim = Prim::fold_index, .type = Type::i32});
      const IsLeaf outside = [&](ExprId inner) { return !pool[inner].in_loop; };
      for (const ExprId inner : reachable(pool, {pool[id].args[1]}, outside)) {
        if (pool[inner].prim == Prim::fold_index) {
          linear.registers[inner] = round;
        } else if (pool[inner].in_loop && inner != state) {
          emit(inner);
        }
      }
    }
    emit(id);
  }
  return linear;
}

}  // namespace perch::planner
