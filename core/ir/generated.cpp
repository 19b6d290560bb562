#include "core/ir/generated.h"

#include <algorithm>

namespace perch {
namespace {

constexpr std::size_t past_all_ports = std::size_t{1} << 32U;

}  // namespace

Size generated_extent(ExprPool& pool, std::size_t axis, std::int64_t length) {
  const std::size_t port = past_all_ports + static_cast<std::size_t>(pool.count());
  return pool.symbol(Prim::extent, port_axis(port, axis), length);
}

bool is_generated(const ExprNode& node) {
  return node.prim == Prim::extent && port_of(node.immediate) >= past_all_ports;
}

bool is_generated(const Size& size) {
  return !size.is_fixed() && is_generated((*size.pool())[size.id(*size.pool())]);
}

bool has_generated_axis(const Shape& shape) {
  return std::ranges::any_of(shape, [](const Size& size) { return is_generated(size); });
}

std::int64_t longest_generated(const ExprPool& pool) {
  const auto is_known = [](const Size& size) { return size.is_fixed() || is_generated(size); };
  std::int64_t longest = 0;
  for (ExprId id{}; id < pool.count(); ++id) {
    const Shape& shape = pool[id].shape;
    if (has_generated_axis(shape) && std::ranges::all_of(shape, is_known)) {
      longest = std::max(longest, View{.shape = sample_of(shape)}.size());
    }
  }
  return longest;
}

}  // namespace perch
