#include "runtime/measure/fit.h"

#include <algorithm>
#include <cmath>

#include "planner/placement/placement_search.h"
#include "planner/plan/costs.h"

namespace perch::measure {
namespace {

constexpr double Costs::*fitted_costs[] = {&Costs::gigabytes_per_second,
                                           &Costs::kept,
                                           &Costs::global_bank,
                                           &Costs::f64,
                                           &Costs::function,
                                           &Costs::constant_address,
                                           &Costs::constant_miss,
                                           &Costs::constant_broadcast,
                                           &Costs::shared_broadcast,
                                           &Costs::global_broadcast,
                                           &Costs::shared_bank,
                                           &Costs::global_line,
                                           &Costs::l1_miss,
                                           &Costs::constant_cold,
                                           &Costs::global_cold,
                                           &Costs::stage_kilobyte,
                                           &Costs::launch,
                                           &Costs::resident,
                                           &Costs::args_kilobyte,
                                           &Costs::upload,
                                           &Costs::upload_kilobyte,
                                           &Costs::first_load,
                                           &Costs::barrier,
                                           &Costs::persistent,
                                           &Costs::crowding};

constexpr double level_weight = 0.2;    // of an error that a whole group shares
constexpr double anchor_weight = 5e-4;  // holds a cost that no observation depends on
constexpr double noise = 0.05;          // errors beyond this count linearly, not squared

double robust_square(double error) { return noise * (std::hypot(noise, error) - noise); }

double log_error(Observation& observation, const std::shared_ptr<const Costs>& costs) {
  Plan& plan = observation.plan;
  plan.target.costs = costs;
  const PlanRequest request;
  double predicted = 0;
  for (const Kernel& kernel : plan.kernels) {
    predicted += planner::PlacementSearch(kernel, plan, request).solve(true).microseconds;
  }
  return std::log(predicted / observation.microseconds);
}

// A placement that is far slower than the best only has to be predicted as slow.
double group_loss(std::vector<Observation>& group, const std::shared_ptr<const Costs>& costs) {
  const double level = log_error(group[0], costs);
  double loss = level_weight * robust_square(level);
  for (std::size_t index = 1; index < group.size(); ++index) {
    loss += robust_square(log_error(group[index], costs) - level) *
            std::max(group[0].microseconds / group[index].microseconds, 0.2);
  }
  return loss;
}

// Pins each value where it was measured, and puts the fastest of each group first.
void freeze(std::vector<std::vector<Observation>>& groups) {
  for (std::vector<Observation>& group : groups) {
    for (Observation& observation : group) {
      for (const Kernel& kernel : observation.plan.kernels) {
        for (const Operand& operand : kernel.operands) {
          observation.plan.buffers[operand.buffer].pin = operand.placement;
        }
      }
    }
    std::stable_sort(group.begin(), group.end(),
                     [](const auto& a, const auto& b) { return a.microseconds < b.microseconds; });
  }
}

double three_digits(double value) {
  if (value <= 0) return value;
  const double digits = 2 - std::floor(std::log10(value));
  const double scale = std::pow(10, std::abs(digits));
  return digits > 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

}  // namespace

Fit fit_costs(const Target& start, std::vector<std::vector<Observation>> groups) {
  freeze(groups);
  const Costs& anchor = *start.costs;
  const auto costs = std::make_shared<Costs>(anchor);
  const auto total_loss = [&] {
    double loss = 0;
    for (std::vector<Observation>& group : groups) loss += group_loss(group, costs);
    for (const auto member : fitted_costs) {
      if (anchor.*member > 0)
        loss += anchor_weight * std::pow(std::log((*costs).*member / anchor.*member), 2);
    }
    return loss;
  };

  // Scales one cost at a time, in ever finer steps, for as long as that helps.
  constexpr int most_sweeps = 6;
  double best = total_loss();
  const auto improves = [&](double& cost, double factor) {
    const double before = cost;
    cost = three_digits(cost * factor);
    const double loss = total_loss();
    if (loss < best) {
      best = loss;
      return true;
    }
    cost = before;
    return false;
  };
  for (const double step : {1.6, 1.2, 1.06, 1.02}) {
    bool improved = true;
    for (int sweep = 0; improved && sweep < most_sweeps; ++sweep) {
      improved = false;
      for (const auto member : fitted_costs) {
        double& cost = (*costs).*member;
        improved = improves(cost, step) || improves(cost, 1 / step) || improved;
      }
    }
  }

  std::vector<double> errors;
  for (std::vector<Observation>& group : groups) {
    for (Observation& observation : group)
      errors.push_back(std::abs(log_error(observation, costs)));
  }
  std::sort(errors.begin(), errors.end());
  Fit fit{start, errors.empty() ? 0 : errors[errors.size() / 2]};
  fit.target.costs = costs;
  return fit;
}

}  // namespace perch::measure
