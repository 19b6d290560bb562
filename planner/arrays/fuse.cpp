#include "planner/arrays/fuse.h"

#include <algorithm>

namespace perch::planner {
namespace {

// More results than this would not fit a thread's registers.
constexpr std::size_t most_roots = 24;

bool has_channels(const Shape& shape) {
  return shape.size() > 1 && shape.back().is_fixed() && shape.back().sample() >= 1 &&
         shape.back().sample() <= most_channels;
}

Group group_for(const Problem& problem, const Storage& storage, const Root& root) {
  const ExprNode& node = problem.pool[root.id];
  const Shape& walked = problem.pool[walked_array(problem.pool, root)].shape;
  Group group{.domain = walked,
              .uniform = node.variation <= Variation::uniform &&
                         storage[root.buffer].origin != Buffer::Origin::output,
              .roots = {root}};
  const bool reduces = !root.is_copy && node.prim == Prim::reduce;
  Shape kept = node.shape;
  if (reduces && reduction_of(node).unfinished) kept.pop_back();
  if (!reduces || element_count(kept).is(1)) {
    if (has_channels(walked)) group.domain.pop_back();
    return group;
  }

  group.reduced_axes = reduction_of(node).axes;
  group.domain = kept;
  group.kept_axes = kept.size();
  Size innermost_run = 1;
  for (std::size_t axis = 0; axis < walked.size(); ++axis) {
    const bool reduced = (group.reduced_axes >> axis & 1U) != 0;
    if (reduced) group.domain.push_back(walked[axis]);
    if (!walked[axis].is(1)) innermost_run = reduced ? innermost_run * walked[axis] : 1;
  }
  group.form = is_shorter_than_warp(innermost_run) ? Kernel::Form::columns : Kernel::Form::rows;
  return group;
}

bool can_join(const Group& a, const Group& b) {
  if (a.form != b.form || a.reduced_axes != b.reduced_axes || a.uniform != b.uniform ||
      a.roots.size() >= most_roots || sample_of(a.domain) != sample_of(b.domain)) {
    return false;
  }
  // A table that happens to be as long as the data stays apart, or that length would need its own
  // kernel.
  return is_fixed(a.domain) == is_fixed(b.domain) &&
         std::equal(a.domain.begin(), a.domain.end(), b.domain.begin(), known_same);
}

// Where all channels are treated alike, they are just more elements.
void flatten_channels(const Problem& problem, const std::vector<Traits>& traits, Group& group) {
  const Shape& first = problem.pool[walked_array(problem.pool, group.roots[0])].shape;
  for (const Root& root : group.roots) {
    const ExprId walked = walked_array(problem.pool, root);
    if (sample_of(problem.pool[walked].shape) != sample_of(first)) return;
    if (!is_accumulated(problem.pool, root) && traits[walked].mixes_channels) return;
    for (const ExprId arg : problem.pool[root.id].args) {
      if (is_accumulated(problem.pool, root) && traits[arg].mixes_channels) return;
    }
  }
  group.domain = first;
}

}  // namespace

bool is_accumulated(const ExprPool& pool, const Root& root) {
  return !root.is_copy &&
         (pool[root.id].prim == Prim::reduce || pool[root.id].prim == Prim::bincount);
}

ExprId walked_array(const ExprPool& pool, const Root& root) {
  return is_accumulated(pool, root) ? pool[root.id].args[0] : root.id;
}

std::vector<Group> fuse(const Problem& problem, const Storage& storage,
                        const std::vector<Traits>& traits, std::span<const Root> roots) {
  std::vector<Group> groups;
  for (const Root& root : roots) {
    Group own = group_for(problem, storage, root);
    const auto joined = std::find_if(groups.rbegin(), groups.rend(), [&](const Group& group) {
      return problem.request.passes.fuse && can_join(group, own);
    });
    if (joined == groups.rend()) {
      groups.push_back(std::move(own));
    } else {
      joined->roots.push_back(root);
    }
  }
  for (Group& group : groups) {
    if (group.form == Kernel::Form::flat) flatten_channels(problem, traits, group);
  }
  return groups;
}

}  // namespace perch::planner
