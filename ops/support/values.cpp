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

Expr mix(const Expr& a, const Expr& b, const Expr& fraction) {
  const Expr half_rise = multiply_add(b, 0.5, a * -0.5);
  const Expr is_near_a = fraction < 0.5;
  const Expr from_end = where(is_near_a, fraction, fraction - 1);
  const Expr on_line = multiply_add(from_end + from_end, half_rise, where(is_near_a, a, b));
  return where(is_finite(half_rise), on_line, a + b);
}

Expr distance_between(const Expr& a, const Expr& b) {
  const Type type = is_float(a.type()) ? Type::f64 : Type::i64;
  return cast(cast(a, type) - cast(b, type), Type::f64);
}

Type product_type(const Expr& a, const Expr& b) {
  const Type type = common_type({a, b});
  const auto is_list = [](const Expr& x) { return x.untyped() && x.rank() > 0; };
  return is_integer(type) && size_of(type) < 8 && (is_list(a) || is_list(b)) ? Type::i64 : type;
}

Expr multiply_add(const Arg& a, const Arg& b, const Arg& c) { return apply(Prim::fma, {a, b, c}); }

}  // namespace perch::ops
