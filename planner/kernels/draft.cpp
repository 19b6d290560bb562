#include "planner/kernels/draft.h"

#include <algorithm>
#include <cmath>

#include "planner/plan/size_class.h"

namespace perch::planner {
namespace {

template <class SomeDraft, class Visitor>
void visit_values(SomeDraft& draft, const Visitor& visit) {
  for (auto& write : draft.writes) visit(write.value);
  for (auto& total : draft.totals) {
    for (auto& term : total.terms) {
      visit(term.value);
      if (term.mask != no_expr) visit(term.mask);
    }
  }
}

// Where in an array of `shape` the kernel's element is: one index for each channel.
std::vector<Index> positions_in(ExprPool& pool, const Group& group, const Index& own,
                                const Shape& shape) {
  if (group.form != Kernel::Form::flat) {
    Index index;
    std::size_t kept = 0;
    std::size_t reduced = group.kept_axes;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      index.push_back(own[(group.reduced_axes >> axis & 1U) != 0 ? reduced++ : kept++]);
    }
    return {index};
  }
  if (shape.size() == own.size()) return {own};
  std::vector<Index> channels(shape.back().sample(), own);
  for (std::size_t channel = 0; channel < channels.size(); ++channel) {
    channels[channel].push_back(pool.integer(static_cast<std::int64_t>(channel)));
  }
  return channels;
}

// A range that is about as long as the input counts as the typical length of its class. A much
// longer or shorter one is scaled in coarse steps, so that nearby shapes still plan alike.
double typical_count_of(const Planning& planning, const Group& group) {
  constexpr double step = 8;
  const auto sample = static_cast<double>(element_count(group.domain).sample());
  if (is_fixed(group.domain)) return sample;
  const Shape& walked = planning.pool[walked_array(planning.pool, group.roots[0])].shape;
  const double channels =
      walked.size() > group.domain.size() ? static_cast<double>(walked.back().sample()) : 1;
  const double ratio = sample > 0 && planning.longest_input > 0
                           ? sample * channels / static_cast<double>(planning.longest_input)
                           : 1;
  return typical_length(planning.plan.size_class) / channels *
         std::pow(step, std::trunc(std::log(ratio) / std::log(step)));
}

}  // namespace

std::vector<ExprId> Draft::values() const {
  std::vector<ExprId> all;
  visit_values(*this, [&](ExprId id) { all.push_back(id); });
  return all;
}

void Draft::replace_values(const std::unordered_map<ExprId, ExprId>& replacements) {
  visit_values(*this, [&](ExprId& id) { id = replacements.at(id); });
}

Draft draft_kernel(Planning& planning, const ArrayFacts& facts, const Group& group) {
  ExprPool& pool = planning.pool;
  Draft draft{.form = group.form,
              .domain = group.domain,
              .kept_axes = group.kept_axes,
              .typical_count = typical_count_of(planning, group)};
  Index own;
  for (const Size& extent : group.domain) {
    own.push_back(extent.is(1) ? pool.integer(0)
                               : pool.scalar(Prim::coordinate, Type::i64, {}, own.size()));
  }

  Lowering lowering(planning, facts, group.roots[0].stage, own);
  for (const Root& root : group.roots) {
    const ExprNode& node = pool[root.id];
    const ExprId walked = walked_array(pool, root);
    const std::vector<Index> positions = positions_in(pool, group, own, pool[walked].shape);
    lowering.owners.insert(node.owner);
    if (!is_accumulated(pool, root)) {
      for (const Index& at : positions) {
        draft.writes.push_back(
            {root.buffer, lowering.address(root.buffer, at), lowering.element(walked, at)});
      }
      continue;
    }
    Draft::Total& total = draft.totals.emplace_back(Draft::Total{root.id, root.buffer});
    for (const Index& at : positions) {
      total.terms.push_back({lowering.element(walked, at),
                             node.args.size() > 1 ? lowering.element(node.args[1], at) : no_expr});
    }
  }
  draft.owners = std::move(lowering.owners);
  draft.literals = std::move(lowering.literals);
  draft.read_elsewhere = std::move(lowering.read_elsewhere);
  return draft;
}

}  // namespace perch::planner
