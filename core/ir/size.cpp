#include "core/ir/size.h"

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/ir/expr_pool.h"
#include "core/ir/scalar/evaluate.h"

namespace perch {
namespace {

ExprPool* pool_of(const Size& a, const Size& b) { return a.is_fixed() ? b.pool() : a.pool(); }

Size combine(Prim prim, const Size& a, const Size& b) {
  ExprPool* pool = pool_of(a, b);
  if (pool != nullptr) return {*pool, pool->scalar(prim, Type::i64, {a.id(*pool), b.id(*pool)})};
  return from_word<std::int64_t>(
      evaluate(prim, Type::i64, Type::i64, to_word(a.sample()), to_word(b.sample())));
}

void guard_relation(Prim relation, const Size& a, const Size& b) {
  ExprPool* pool = pool_of(a, b);
  if (pool != nullptr)
    pool->guard(pool->scalar(relation, Type::boolean, {a.id(*pool), b.id(*pool)}));
}

}  // namespace

Size::Size(ExprPool& pool, ExprId id) : sample_(from_word<std::int64_t>(pool[id].sample)) {
  if (pool[id].prim == Prim::constant) return;
  pool_ = &pool;
  id_ = id;
}

ExprId Size::id(ExprPool& pool) const { return is_fixed() ? pool.integer(sample_) : id_; }

Size operator+(const Size& a, const Size& b) { return combine(Prim::add, a, b); }
Size operator-(const Size& a, const Size& b) { return combine(Prim::sub, a, b); }
Size operator*(const Size& a, const Size& b) { return combine(Prim::mul, a, b); }
Size operator/(const Size& a, const Size& b) { return combine(Prim::floor_div, a, b); }
Size groups_of(const Size& size, const Size& items) { return (items + size - 1) / size; }
Size minimum(const Size& a, const Size& b) { return a == b ? a : combine(Prim::min, a, b); }
Size maximum(const Size& a, const Size& b) { return a == b ? a : combine(Prim::max, a, b); }

bool same(const Size& a, const Size& b) {
  if (a.sample() != b.sample()) return false;
  if (a != b) guard_relation(Prim::eq, a, b);
  return true;
}

bool same(const Shape& a, const Shape& b) {
  if (sample_of(a) != sample_of(b)) return false;
  for (std::size_t axis = 0; axis < a.size(); ++axis) (void)same(a[axis], b[axis]);
  return true;
}

bool less(const Size& a, const Size& b) {
  const bool is_less = a.sample() < b.sample();
  is_less ? guard_relation(Prim::lt, a, b) : guard_relation(Prim::le, b, a);
  return is_less;
}

std::int64_t fix(const Size& size) {
  guard_relation(Prim::eq, size, size.sample());
  return size.sample();
}

bool may_specialize(const Size& size) {
  if (size.is_fixed()) return true;
  ExprPool& pool = *size.pool();
  return !pool.serves_any_shape() && !pool[size.id(pool)].late;
}

void require_countable(const Shape& shape) {
  // An empty array counts too, since its strides are products of its other extents.
  Size room = too_many_elements - 1;
  for (const Size& extent : shape) room = room / maximum(extent, 1);
  if (less(0, room)) return;
  fail(fmt::format("an array of shape {} is too large: the limit is 2^60 elements",
                   sample_of(shape)));
}

Size element_count(const Shape& shape) {
  return shape.empty() ? 1 : shape[0] * dense_strides(shape)[0];
}

Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = shape[axis] * strides[axis];
  return strides;
}

Dims sample_of(const Shape& shape) {
  Dims dims;
  for (const Size& size : shape) dims.push_back(size.sample());
  return dims;
}

Shape fixed_shape(const Dims& dims) { return {dims.begin(), dims.end()}; }

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    Size& extent = result[result.size() - shorter.size() + axis];
    const Size& other = shorter[axis];
    if (other.is(1)) continue;
    if (extent.is(1)) {
      extent = other;
    } else if (same(extent, other)) {
      if (other.is_fixed()) extent = other;
    } else if (same(extent, 1)) {
      extent = other;
    } else if (!same(other, 1)) {
      fail_shape(fmt::format("the shapes {} and {} do not broadcast together", sample_of(a),
                             sample_of(b)));
    }
  }
  if (result != a && result != b) require_countable(result);
  return result;
}

}  // namespace perch
