#include "planner/schedules/narrow_address.h"

namespace perch::planner {
namespace {

// Arithmetic that is nested deeper than this stays in 64 bits.
constexpr int deepest_narrowed = 8;

bool is_within_i32(const Problem& problem, const Size& size) {
  const std::int64_t most = highest_of(Type::i32);
  return problem.may_specialize(size) && size.sample() > -most && size.sample() < most &&
         less(-most, size) && less(size, most);
}

bool is_extreme(const ExprNode& node) { return node.prim == Prim::min || node.prim == Prim::max; }

bool fits_i32(const Problem& problem, ExprId id, int depth) {
  const ExprNode& node = problem.pool[id];
  if (node.is_size_formula()) return is_within_i32(problem, {problem.pool, id});
  if (node.prim == Prim::cast)
    return promote(problem.pool[node.args[0]].type, Type::i32) == Type::i32;
  return is_extreme(node) && depth > 0 && fits_i32(problem, node.args[0], depth - 1) &&
         fits_i32(problem, node.args[1], depth - 1);
}

// The low 32 bits of a sum or a product follow from those of its operands.
ExprId low_bits(const Problem& problem, ExprId id, int depth) {
  ExprPool& pool = problem.pool;
  const ExprNode& node = pool[id];
  const bool wraps = node.prim == Prim::add || node.prim == Prim::sub || node.prim == Prim::mul;
  if (depth > 0 && !node.is_size_formula() &&
      (wraps || (is_extreme(node) && fits_i32(problem, id, depth)))) {
    return pool.scalar(
        node.prim, Type::i32,
        {low_bits(problem, node.args[0], depth - 1), low_bits(problem, node.args[1], depth - 1)});
  }
  return pool.scalar(Prim::cast, Type::i32, {id});
}

}  // namespace

ExprId narrow_address(const Problem& problem, const Storage& storage, BufferId buffer,
                      ExprId address) {
  const bool narrows = problem.pool[address].type == Type::i64 &&
                       !problem.pool[address].is_size_formula() && storage.is_dense(buffer) &&
                       is_within_i32(problem, element_count(storage.shape_of(buffer)));
  return narrows ? low_bits(problem, address, deepest_narrowed) : address;
}

}  // namespace perch::planner
