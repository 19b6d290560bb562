#pragma once
#include <functional>
#include <unordered_map>
#include <vector>

#include "core/ir/expr_pool.h"
#include "core/ir/program.h"

// Walks over the scalar expressions of a kernel or a host task. None of them recurses, since a
// chain can be as long as the pipeline.
namespace perch::planner {

using IsLeaf = std::function<bool(ExprId)>;

// `roots` and what they depend on, operands first. Size formulas count as leaves.
[[nodiscard]] std::vector<ExprId> reachable(const ExprPool& pool, const std::vector<ExprId>& roots,
                                            const IsLeaf& is_leaf = {});

// Extends `replacements` to each of `order`, made again from its operands' replacements.
void substitute(ExprPool& pool, const std::vector<ExprId>& order,
                std::unordered_map<ExprId, ExprId>& replacements);

struct Linear {
  Program program;
  std::vector<ExprId> sources;                     // of each instruction
  std::unordered_map<ExprId, Register> registers;  // of each expression outside the loops
};

// Orders `roots` into a program. `finish` turns each expression's plain instruction into the one
// wanted, and may first append others. A leaf's operands are left out.
[[nodiscard]] Linear linearize(const ExprPool& pool, const std::vector<ExprId>& roots,
                               const IsLeaf& is_leaf,
                               const std::function<void(ExprId, Instruction&, Program&)>& finish);

}  // namespace perch::planner
