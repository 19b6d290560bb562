#pragma once
#include "ops/support/sort_keys.h"

namespace perch::ops {

// Two elements that follow each other in sorted order, or one element twice; or their ranks.
struct Neighbours {
  Expr below;
  Expr above;
};

// Finds elements of an array by their rank without sorting it. Each pass over the array counts one
// digit of the keys that begin as the wanted ones do.
class RadixSelect {
 public:
  // The passes of `arrays` such objects, with `searches` calls of `find` each, share kernels. The
  // more there are, the shorter the digits.
  RadixSelect(const Expr& x, std::int64_t arrays, std::int64_t searches);

  // How many elements are not NaN, as an i64.
  [[nodiscard]] Expr numbers() const;
  // `ranks` are i64 scalars. One that is not below `numbers()` gives an arbitrary value.
  [[nodiscard]] Neighbours find(const Neighbours& ranks) const;

 private:
  SortKeys keys_;
  Expr key_;
  std::int64_t later_digit_;  // the most bits of each digit but the first
  std::int64_t later_bits_;   // of all those digits
  Expr first_counts_;
  Expr first_totals_;
};

}  // namespace perch::ops
