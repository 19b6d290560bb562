#pragma once
#include <optional>
#include <vector>

#include "core/ir/expr_pool.h"

// Which part of an operand each element of a node reads. Halos come from here.
namespace perch {

// The element at position i along `axis` of the node reads from `i * step + low` to
// `i * step + high`, as far as the operand goes. That holds where `i * step` is within the operand.
struct Reach {
  std::size_t axis = 0;
  std::int64_t step = 1;
  Size low{};
  Size high{};
  bool wraps = false;  // what passes one end is read at the other
};

// One for each axis of the operand. Nothing for an axis that is read anywhere, or all along.
using Footprint = std::vector<std::optional<Reach>>;

[[nodiscard]] Footprint footprint(ExprPool& pool, const ExprNode& node, std::size_t operand);

}  // namespace perch
