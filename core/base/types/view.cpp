#include "perch/view.hpp"

#include "core/base/source.h"
#include "core/base/text.h"

namespace perch {

void Dims::push_back(std::int64_t dim) {
  if (size_ == max_rank) fail(fmt::format("an array can have at most {} axes", max_rank));
  dims_[size_++] = dim;
}

std::int64_t View::size() const noexcept {
  std::uint64_t count = 1;
  for (const std::int64_t extent : shape) count *= static_cast<std::uint64_t>(extent);
  return static_cast<std::int64_t>(count);
}

bool View::is_dense() const noexcept {
  if (strides.empty() || size() == 0) return true;
  std::int64_t expected = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

}  // namespace perch
