#pragma once
#include <functional>

#include "core/graph/op.h"

// What ops with the option `carry` share: they go on from where the last run stopped.
namespace perch::ops {

[[nodiscard]] OpParameter carry_option();

// `causal_filter`, which under `carry` sees the end of the last run's `x` before its own.
[[nodiscard]] Expr continued_filter(const Call& call, const Expr& x, std::size_t axis,
                                    std::int64_t taps, Type type,
                                    const std::function<Expr(const Expr& k)>& weight);

// `scan_rows`, which under `carry` goes on from the last run's totals.
[[nodiscard]] Expr continued_scan(const Call& call, const Expr& x, Combiner combiner);

}  // namespace perch::ops
