#pragma once
#include <unordered_map>
#include <vector>

#include "core/graph/op.h"

namespace perch {

// The loops whose rounds are being built, and what a round may not do.
class OpenLoops {
 public:
  explicit OpenLoops(const ExprPool& pool) : pool_(pool) {}

  // Throws if loops then nest too deep.
  void open(const Expr& round, const std::vector<Expr>& states);
  // Closes the innermost, and gives how many of its rounds would share work if they ran as one.
  int close();
  [[nodiscard]] bool any() const { return !open_.empty(); }

  // Looks at a call of a built-in op. Throws if a round cannot do what it does.
  void see_call(const Op& op, const std::vector<Argument>& arguments, const Argument& result);
  // Whether `value` depends on a carried value. Throws if a round cannot compute it.
  bool check(const Expr& value);

 private:
  struct Open {
    ExprId round;
    int group = 1;
  };

  const ExprPool& pool_;
  std::vector<Open> open_;
  std::unordered_map<ExprId, bool> is_carried_;  // of what has been checked
  std::int64_t calls_ = 0;
};

}  // namespace perch
