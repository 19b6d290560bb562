#pragma once
#include "core/ir/expr_pool.h"

// An array that is made from nothing has a length that the plan knows. That length is still an
// `extent`, of no port, so that the array counts as data rather than as a table for the host to
// fill, and so that its axis can be followed through the expressions and cut into chunks.
namespace perch {

// A new one at each call. `axis` is its place in the array that it is made for.
[[nodiscard]] Size generated_extent(ExprPool& pool, std::size_t axis, std::int64_t length);

[[nodiscard]] bool is_generated(const ExprNode& node);
[[nodiscard]] bool is_generated(const Size& size);
[[nodiscard]] bool has_generated_axis(const Shape& shape);

// The most elements of an array whose axes are generated or fixed, and not all fixed.
[[nodiscard]] std::int64_t longest_generated(const ExprPool& pool);

}  // namespace perch
