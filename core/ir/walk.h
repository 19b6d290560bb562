#pragma once
#include <functional>
#include <unordered_map>
#include <vector>

#include "core/ir/expr_pool.h"

// Walks over expressions. They do not recurse, since a chain can be as long as the pipeline.
namespace perch {

using IsLeaf = std::function<bool(ExprId)>;

// `roots` and what they depend on, operands first. Size formulas count as leaves.
[[nodiscard]] std::vector<ExprId> reachable(const ExprPool& pool, const std::vector<ExprId>& roots,
                                            const IsLeaf& is_leaf = {});

// Extends `replacements` to each of `order`, made again from its operands' replacements.
void substitute(ExprPool& pool, const std::vector<ExprId>& order,
                std::unordered_map<ExprId, ExprId>& replacements);

}  // namespace perch
