#include "planner/kernels/assemble/affine.h"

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

}  // namespace

std::optional<Affine> affine_form(ExprPool& pool, ExprId address, std::size_t rank) {
  Affine sum{0, Shape(rank, 0)};
  int budget = deepest_address * static_cast<int>(max_rank);
  return add_term(pool, address, 1, sum, budget) ? std::optional(sum) : std::nullopt;
}

Access access_for(const Storage& storage, SizeProgram& sizes, BufferId buffer,
                  const Affine& address, const Shape& domain) {
  Access access{.offset = sizes[address.offset]};
  for (const Size& stride : address.strides) access.strides.push_back(sizes[stride]);

  // Only a real channel axis promises that an element's neighbours are in range too.
  const Shape& shape = storage.shape_of(buffer);
  const bool interleaved = shape.size() > 1 && shape.back().is_fixed() &&
                           shape.back().sample() > 1 && shape.back().sample() <= most_channels &&
                           address.offset.is_fixed() && storage.is_dense(buffer);
  if (interleaved && advances_by(shape.back().sample(), address, domain)) {
    access.width = static_cast<std::int32_t>(shape.back().sample());
    access.channel = static_cast<std::int32_t>(address.offset.sample() % access.width);
  } else if (advances_by(1, address, domain)) {
    access.width = 1;
  }
  return access;
}

}  // namespace perch::planner
