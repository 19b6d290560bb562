#pragma once
#include "perch/view.hpp"

namespace perch {

// Whether some byte belongs to both. Exact, except that a tangle of strides that would take long
// to settle counts as an overlap.
[[nodiscard]] bool overlap(const View& a, const View& b);

// Whether each element of one lies exactly on the same element of the other.
[[nodiscard]] bool coincide(const View& a, const View& b);

// False if the axes nest, so that no two elements can share an address.
[[nodiscard]] bool may_overlap_itself(const View& view);

}  // namespace perch
