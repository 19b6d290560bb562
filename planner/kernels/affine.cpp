#include "planner/kernels/affine.h"

#include <algorithm>

namespace perch::planner {
namespace {

// Index arithmetic that is nested deeper than this is treated as any other computed address.
constexpr int deepest_address = 64;

// Adds `factor * term` to `sum`. False if the term is not affine.
bool add_term(ExprPool& pool, ExprId term, const Size& factor, Affine& sum, int& budget) {
  const ExprNode& node = pool[term];
  if (node.type != Type::i64 || --budget < 0) return false;
  if (node.is_size_formula()) {
    sum.offset = sum.offset + factor * Size(pool, term);
    return true;
  }
  switch (node.prim) {
    case Prim::coordinate:
      sum.strides[node.immediate] = sum.strides[node.immediate] + factor;
      return true;
    case Prim::neg: return add_term(pool, node.args[0], factor * -1, sum, budget);
    case Prim::add:
    case Prim::sub:
      return add_term(pool, node.args[0], factor, sum, budget) &&
             add_term(pool, node.args[1], node.prim == Prim::add ? factor : factor * -1, sum,
                      budget);
    case Prim::mul:
      for (const std::size_t side : {0, 1}) {
        if (pool[node.args[side]].is_size_formula()) {
          return add_term(pool, node.args[1 - side], factor * Size(pool, node.args[side]), sum,
                          budget);
        }
      }
      return false;
    default: return false;
  }
}

}  // namespace

std::optional<Affine> affine_form(ExprPool& pool, ExprId address, std::size_t rank) {
  Affine sum{0, Shape(rank, 0)};
  int budget = deepest_address * static_cast<int>(max_rank);
  return add_term(pool, address, 1, sum, budget) ? std::optional(sum) : std::nullopt;
}

bool advances_by(std::int64_t width, const Affine& address, const Shape& domain) {
  const Shape dense = dense_strides(domain);
  for (const bool guarded : {false, true}) {
    for (std::size_t axis = 0; axis < domain.size(); ++axis) {
      if (domain[axis].is(1)) continue;
      const Size wanted = dense[axis] * width;
      const Size& stride = address.strides[axis];
      if (guarded ? !known_same(stride, wanted) : stride.sample() != wanted.sample()) return false;
    }
  }
  return true;
}

bool same_address(const Affine& a, const Affine& b) {
  const auto are_same = [](const Size& one, const Size& other) { return known_same(one, other); };
  return a.offset.sample() == b.offset.sample() && sample_of(a.strides) == sample_of(b.strides) &&
         are_same(a.offset, b.offset) && std::ranges::equal(a.strides, b.strides, are_same);
}

std::vector<DataAccess> data_accesses(const Problem& problem, const Storage& storage,
                                      const Draft& draft) {
  std::vector<DataAccess> accesses;
  const auto add = [&](BufferId buffer, ExprId address, bool written) {
    const Buffer& held = storage[buffer];
    if (held.on_host() || held.in_registers || problem.pool[address].is_size_formula()) return;
    accesses.push_back({buffer, address, affine_form(problem.pool, address, draft.domain.size()),
                        static_cast<std::int32_t>(size_of(held.type)), written});
  };
  for (const ExprId load : draft.loads(problem.pool)) {
    add(buffer_of(problem.pool[load]), problem.pool[load].args[0], false);
  }
  for (const Draft::Write& write : draft.writes) add(write.buffer, write.address, true);
  return accesses;
}

}  // namespace perch::planner
