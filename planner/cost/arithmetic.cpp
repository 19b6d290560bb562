#include "planner/cost/arithmetic.h"

#include <algorithm>

#include "planner/plan/costs.h"

namespace perch::planner {
namespace {

// For each element. Only the choice of a device asks for these, and it needs no more than their
// order of magnitude.
constexpr double reduction_cost = 8;
constexpr double sort_cost = 100;
// A guess, relative to `function`. Too high a one costs less than too low a one.
constexpr double device_function_weight = 2;
// Earlier GPUs have no instruction for the extremes of two halves at once.
constexpr int first_with_halves = 90;

// Relative to `function`, which stands for exp and log.
double function_weight(Prim prim) {
  switch (prim) {
    case Prim::pow: return 4;
    case Prim::exp:
    case Prim::exp2: return 0.5;
    case Prim::log:
    case Prim::log2:
    case Prim::log10:
    case Prim::tanh: return 1;
    default: return 1.75;
  }
}

}  // namespace

double instruction_cost(Prim prim, Type type, const Target& target) {
  const Costs& costs = *target.costs;
  double width = 1;
  if (type == Type::f64) {
    width = costs.f64;
  } else if (!is_float(type)) {
    width = size_of(type) == 8 ? 2 * costs.integer : costs.integer;
  }
  if (is_approximate(prim)) {
    // An f64 function also needs about twice the terms.
    return costs.function * function_weight(prim) * (type == Type::f64 ? 2 * width : width);
  }
  switch (prim) {
    case Prim::bitcast: return 0;
    case Prim::call: return device_function_weight * costs.function * width;
    case Prim::gather:
    case Prim::load: return costs.lookup;
    case Prim::iota: return 1;
    case Prim::min_halves:
    case Prim::max_halves: return target.capability >= first_with_halves ? width : 6 * width;
    case Prim::shuffle: return costs.shuffle * (size_of(type) == 8 ? 2 : 1);
    case Prim::reduce:
    case Prim::top:
    case Prim::bincount: return reduction_cost;
    case Prim::callback:
    case Prim::ranked:
    case Prim::sort: return sort_cost;
    case Prim::cast:
    case Prim::floor:
    case Prim::ceil:
    case Prim::trunc:
    case Prim::rint: return std::max(costs.convert, width);
    case Prim::div:
    case Prim::sqrt: return costs.divide * width;
    case Prim::floor_div:
    case Prim::mod:
    case Prim::fmod: return 3 * costs.divide * width;
    default: return is_elementwise(prim) ? width : 0;
  }
}

}  // namespace perch::planner
