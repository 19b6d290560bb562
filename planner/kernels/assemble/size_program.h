#pragma once
#include <unordered_map>

#include "core/ir/expr_pool.h"
#include "planner/plan/plan.h"

namespace perch::planner {

// Writes `Plan::sizes`, with one register for each size formula that is asked for.
class SizeProgram {
 public:
  SizeProgram(ExprPool& pool, Plan& plan) : pool_(pool), plan_(plan) {}

  SizeId operator[](ExprId formula);
  SizeId operator[](const Size& size) { return (*this)[size.id(pool_)]; }
  // Makes `step` the instruction that gives a size formula of any type to a kernel or a host task.
  void read(ExprId formula, Instruction& step, Program& program);

 private:
  ExprPool& pool_;
  Plan& plan_;
  std::unordered_map<ExprId, SizeId> registers_;
};

}  // namespace perch::planner
