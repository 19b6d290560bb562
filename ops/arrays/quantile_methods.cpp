#include "ops/arrays/quantile_methods.h"

#include <algorithm>

namespace perch::ops {
namespace {

Expr linear_rank(const Expr& q, const Expr& count) { return q * (count - 1); }

Expr halfway_rank(const Expr& q, const Expr& count) {
  const Expr rank = linear_rank(q, count);
  return (apply(Prim::floor, {rank}) + apply(Prim::ceil, {rank})) / 2;
}

template <Prim rounding>
Expr rounded_rank(const Expr& q, const Expr& count) {
  return apply(rounding, {linear_rank(q, count)});
}

// The methods of Hyndman and Fan (1996) count from 1.
template <Prim rounding>
Expr observed_rank(const Expr& q, const Expr& count) {
  return apply(rounding, {count * q}) - 1;
}

Expr averaged_rank(const Expr& q, const Expr& count) {
  const Expr rank = count * q - 1;
  const Expr above = apply(Prim::ceil, {rank});
  return where(equal(above, rank), rank + 0.5, above);
}

// Their alpha and beta, in 24ths.
template <int alpha, int beta>
Expr plotted_rank(const Expr& q, const Expr& count) {
  return count * q + (alpha / 24.0 + q * (1 - alpha / 24.0 - beta / 24.0)) - 1;
}

constexpr QuantileMethod quantile_methods[] = {
    {"linear", linear_rank},
    {"lower", rounded_rank<Prim::floor>, true},
    {"higher", rounded_rank<Prim::ceil>, true},
    {"nearest", rounded_rank<Prim::rint>, true},
    {"midpoint", halfway_rank},
    {"inverted_cdf", observed_rank<Prim::ceil>, true},
    {"averaged_inverted_cdf", averaged_rank},
    {"closest_observation", observed_rank<Prim::rint>, true},
    {"interpolated_inverted_cdf", plotted_rank<0, 24>},
    {"hazen", plotted_rank<12, 12>},
    {"weibull", plotted_rank<0, 0>},
    {"median_unbiased", plotted_rank<8, 8>},
    {"normal_unbiased", plotted_rank<9, 9>},
};

}  // namespace

const QuantileMethod& linear_quantiles() { return quantile_methods[0]; }

const QuantileMethod& quantile_method(const Call& call) {
  std::vector<std::string> names;
  for (const QuantileMethod& method : quantile_methods) names.emplace_back(method.name);
  return quantile_methods[std::ranges::find(names, call.choice("method", names)) - names.begin()];
}

}  // namespace perch::ops
