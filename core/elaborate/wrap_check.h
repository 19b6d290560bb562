#pragma once
#include <unordered_map>

#include "core/graph/op.h"

namespace perch {

// Makes a run fail where an untyped integer made of uniforms has overflowed i64, as `2 ** bits`
// may. Like literals, it may wrap on the way, so only a value that is finally used must fit.
class WrapCheck {
 public:
  // Give it each call of an op, in order, with the arguments as they were written.
  void see_call(std::span<const Argument> arguments, const Expr& result);
  // `as` is what it is cast to, if anything: a u64 holds more.
  void require_fit(const Expr& value, Type as = Type::i64) const;

 private:
  [[nodiscard]] bool may_wrap(const Expr& value) const;
  [[nodiscard]] Expr estimate_of(ExprPool& pool, ExprId id) const;
  void require_fits(std::span<const Argument> arguments, Type as) const;

  // For each value that may have wrapped, the same arithmetic in f64.
  std::unordered_map<ExprId, Expr> estimates_;
};

}  // namespace perch
