#pragma once
#include "core/graph/op.h"

namespace perch::ops {

// One of NumPy's ways to estimate a quantile.
struct QuantileMethod {
  const char* name;
  // The f64 rank, from 0, of the share `q` of `count` sorted elements. It may pass either end.
  Expr (*rank)(const Expr& q, const Expr& count);
  bool is_whole = false;  // so the result is one of the elements
};

[[nodiscard]] const QuantileMethod& linear_quantiles();
// The one that the call's option "method" names.
[[nodiscard]] const QuantileMethod& quantile_method(const Call& call);

}  // namespace perch::ops
