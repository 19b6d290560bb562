#pragma once
#include <functional>
#include <unordered_map>
#include <vector>

#include "core/ir/scalar/program.h"
#include "core/ir/walk.h"

namespace perch {

struct Linear {
  Program program;
  std::vector<ExprId> sources;                     // of each instruction
  std::unordered_map<ExprId, Register> registers;  // of each expression outside the loops
  std::vector<FilterParts> filters;
};

// Turns an expression's plain instruction into the one wanted. It may first append others.
using Finish = std::function<void(ExprId, Instruction&, Program&)>;

// Orders the scalar expressions `roots` into a program. A leaf's operands are left out, and each
// value is computed outside every loop that it does not change in.
[[nodiscard]] Linear linearize(const ExprPool& pool, const std::vector<ExprId>& roots,
                               const IsLeaf& is_leaf, const Finish& finish);

}  // namespace perch
