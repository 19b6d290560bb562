#include "planner/arrays/traits.h"

#include <algorithm>
#include <cmath>

#include "core/ir/loop.h"
#include "planner/cost/arithmetic.h"
#include "planner/plan/size_class.h"

namespace perch::planner {
namespace {

double sample_count(const Shape& shape) {
  double count = 1;
  for (const Size& extent : shape) count *= static_cast<double>(extent.sample());
  return count;
}

void mark_live(const Problem& problem, std::vector<Traits>& traits) {
  ExprPool& pool = problem.pool;
  std::vector<ExprId> pending;
  for (const TypedOutput& output : problem.typed.outputs) pending.push_back(output.expr.id());
  while (!pending.empty()) {
    const ExprId id = pending.back();
    pending.pop_back();
    if (traits[id].live) continue;
    traits[id].live = true;
    const ExprNode& node = pool[id];
    pending.insert(pending.end(), node.args.begin(), node.args.end());
    if (kind_of(node.prim) == PrimKind::view) traits[node.args[0]].is_viewed = true;
    for (const Size& extent : node.shape) {
      if (is_late(extent)) pending.push_back(extent.id(pool));
    }
    if (node.prim == Prim::length) pending.push_back(compress_behind(pool, id));
  }
}

double own_cost(const Problem& problem, const ExprNode& node) {
  if (node.prim == Prim::loop_result) {
    // A count that only a run knows may be large, so that loop is not worth doing twice.
    constexpr std::int64_t many_rounds = 4096;
    const ExprId round = parts_of_loop(node).round;
    const bool is_known = problem.pool[problem.pool[round].args[0]].is_size_formula();
    return 2 * static_cast<double>(is_known ? trip_count(problem.pool, round) : many_rounds);
  }
  const bool resizes_integer = node.prim == Prim::cast && is_integer(node.type) &&
                               is_integer(problem.pool[node.args[0]].type);
  if (resizes_integer) return 1;
  const double cost = instruction_cost(node.prim, node.type, problem.target);
  return is_elementwise(node.prim) ? std::max(1.0, cost) : cost;
}

std::optional<std::size_t> planes_axis_of(const ExprPool& pool, const ExprNode& view) {
  const ExprNode& channel = pool[view.args.back()];
  const bool is_moved = has_channels(pool[view.args[0]].shape) && channel.prim == Prim::iota &&
                        channel.shape == view.shape && channel.immediate + 1 < view.shape.size() &&
                        view.shape[channel.immediate] == pool[view.args[0]].shape.back();
  return is_moved ? std::optional<std::size_t>(channel.immediate) : std::nullopt;
}

// The axis of a few planes, such as the colours of an image, that all use one costly operand.
std::optional<std::size_t> planes_sharing_work(const Problem& problem,
                                               const std::vector<Traits>& traits,
                                               const ExprNode& node) {
  const Shape& shape = node.shape;
  if (!problem.chains_windows || !is_elementwise(node.prim) || has_channels(shape))
    return std::nullopt;
  // A CPU then keeps that operand in its cache, if the array is long enough to run in strips.
  const bool pays = problem.target.is_gpu
                        ? problem.suits_window(shape, typical_length(problem.size_class))
                        : sample_count(shape) >= 1 << 21;
  if (!pays) return std::nullopt;
  for (const ExprId arg : node.args) {
    const ExprNode& operand = problem.pool[arg];
    if (operand.variation != Variation::element || traits[arg].cost < worth_storing_for_broadcast)
      continue;
    const std::size_t missing = shape.size() - operand.shape.size();
    std::vector<std::size_t> repeated;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const bool is_own =
          axis >= missing && !is_stretched(operand.shape[axis - missing], shape[axis]);
      if (!is_own && shape[axis].sample() != 1) repeated.push_back(axis);
    }
    if (repeated.size() != 1 || repeated[0] + 2 >= shape.size()) continue;
    const Size& planes = shape[repeated[0]];
    if (planes.sample() < 1 || planes.sample() > most_channels || !may_specialize(planes)) continue;
    fix(planes);
    return repeated[0];
  }
  return std::nullopt;
}

// Samples that neighbours share, as under a stencil, count once.
void count_samples(const ExprPool& pool, std::vector<Traits>& traits, ExprId id) {
  const ExprNode& node = pool[id];
  if (node.args.empty() || is_whole_array_step(node.prim)) return;
  Traits& own = traits[id];
  double samples = 0;
  for (const ExprId arg : node.args) {
    if (pool[arg].variation != Variation::element) continue;
    const double rounds = executions(pool, arg) / std::max(executions(pool, id), 1.0);
    samples += traits[arg].samples * std::max(rounds, 1.0);
    own.shrinkage = std::max(own.shrinkage, traits[arg].shrinkage);
  }
  const Shape& source = pool[node.args[0]].shape;
  if (samples > 0 && kind_of(node.prim) == PrimKind::view && source.size() == node.shape.size()) {
    own.shrinkage *= sample_count(source) / std::max(sample_count(node.shape), 1.0);
  }
  own.samples = std::max(std::floor(std::min(samples, own.shrinkage)), 1.0);
}

void inherit(const Problem& problem, std::vector<Traits>& traits, ExprId id) {
  const ExprNode& node = problem.pool[id];
  Traits& own = traits[id];
  const bool is_view = node.prim == Prim::view || node.prim == Prim::reshape;
  const double count = sample_count(node.shape);
  own.grown = node.prim == Prim::iota ? node.shape.size() > 1 : !node.args.empty();
  own.mixes_channels = is_view || node.prim == Prim::iota;
  for (std::size_t position = 0; position < node.args.size(); ++position) {
    const ExprNode& operand = problem.pool[node.args[position]];
    Traits& from = traits[node.args[position]];
    if (own.live && from.first_user < 0) from.first_user = node.owner;
    own.needs_device = own.needs_device || from.needs_device;
    own.changes = std::max(own.changes, from.changes);
    if (!own.pin && node.variation <= Variation::uniform) own.pin = from.pin;
    if (position == 0 ? node.prim == Prim::gather : is_view) continue;
    if (!operand.shape.empty()) {
      own.cost = std::max(own.cost, from.cost);
      if (!from.is_viewed)
        own.cost_since_view = std::max(own.cost_since_view, from.cost_since_view);
      if (from.planes_axis && !is_view && operand.shape == node.shape)
        own.planes_axis = from.planes_axis;
      own.mixes_channels = own.mixes_channels || from.mixes_channels ||
                           sample_of(operand.shape) != sample_of(node.shape);
    }
    if (!from.grown && sample_count(operand.shape) >= count) own.grown = false;
  }
  // What a search finds in a table may be far larger than the table, and not fit its place.
  if (node.prim == Prim::loop_result) own.pin.reset();
  if (node.prim == Prim::view) own.planes_axis = planes_axis_of(problem.pool, node);
  if (own.live && !own.planes_axis) own.planes_axis = planes_sharing_work(problem, traits, node);
  own.cost += own_cost(problem, node);
  own.cost_since_view += own_cost(problem, node);
}

}  // namespace

ExprId compress_behind(const ExprPool& pool, ExprId length) {
  ExprId id = length;
  while (pool[id].prim != Prim::compress) ++id;
  return id;
}

std::vector<Traits> find_traits(const Problem& problem) {
  std::vector<Traits> traits(problem.pool.count());
  mark_live(problem, traits);
  for (ExprId id{}; id < std::ssize(traits); ++id) {
    const ExprNode& node = problem.pool[id];
    inherit(problem, traits, id);
    Traits& own = traits[id];
    if (node.prim == Prim::input || is_whole_array_step(node.prim)) {
      own = {.live = own.live,
             .needs_device = true,
             .is_viewed = own.is_viewed,
             .changes = own.changes};
    }
    if (node.prim == Prim::call || node.prim == Prim::any_index) own.needs_device = true;
    count_samples(problem.pool, traits, id);
    if (node.prim == Prim::input || node.variation == Variation::shape)
      own.changes = Changes::often;
    std::optional<std::size_t> parameter = problem.table_defined_by(id);
    if (node.prim == Prim::parameter) {
      parameter = node.immediate;
      own.changes = problem.typed.parameters[node.immediate].changes;
    }
    if (parameter && !node.shape.empty()) {
      const std::optional<Placement> pin = problem.pin_of(*parameter);
      own.pin = travels(pin) ? pin : std::nullopt;
      own.cost = 0;  // A table with a formula is always stored.
      own.grown = false;
    }
  }
  return traits;
}

bool suits_host(const Problem& problem, const Traits& traits, ExprId id) {
  // Past these, a small kernel beats the host's scalar loop and the upload after it.
  constexpr double most_entries_for_each_run = 64;
  constexpr double most_entries = 1 << 16;
  constexpr double most_work_in_loops = 1 << 23;
  const ExprNode& node = problem.pool[id];
  if (traits.needs_device || node.late || node.in_loop() || !is_fixed(node.shape)) return false;
  if (is_packed(traits.pin) || is_stored(node)) return true;
  if (node.loop_level > 0 && sample_count(node.shape) * traits.cost > most_work_in_loops) {
    return false;
  }
  return sample_count(node.shape) <=
         (traits.changes == Changes::often ? most_entries_for_each_run : most_entries);
}

}  // namespace perch::planner
