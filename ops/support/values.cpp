#include "ops/support/values.h"

#include "ops/support/declare.h"

namespace perch::ops {

Expr typed(const Expr& near, const Arg& value, Type type) {
  return cast(number(near.pool(), value), type);
}

Expr as_bool(const Expr& x) { return x.type() == Type::boolean ? x : not_equal(x, 0); }

Expr is_nan(const Expr& x) { return not_equal(x, x); }

Expr is_finite(const Expr& x) {
  return is_float(x.type()) ? apply(Prim::abs, {x}) < infinity : equal(x, x);
}

Expr clamp(const Expr& x, const Arg& lo, const Arg& hi) { return minimum(maximum(x, lo), hi); }

Expr next_up(const Expr& x) {
  const Type bits = unsigned_of_size(size_of(x.type()));
  const Expr magnitude = bitcast(apply(Prim::abs, {x}), bits);
  return where(x < 0, -bitcast(magnitude - 1, x.type()), bitcast(magnitude + 1, x.type()));
}

Expr multiply_add(const Arg& a, const Arg& b, const Arg& c) { return apply(Prim::fma, {a, b, c}); }

}  // namespace perch::ops
