#include "core/ir/walk.h"

#include <algorithm>
#include <unordered_set>

namespace perch {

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

}  // namespace perch
