#include "planner/arrays/fuse.h"

#include <algorithm>

#include "core/ir/generated.h"
#include "core/ir/recurrence.h"

namespace perch::planner {
namespace {

// More results than this would not fit a thread's registers.
constexpr std::size_t most_roots = 24;

bool is_recurrence(const ExprPool& pool, const Root& root) {
  return !root.is_copy && pool[root.id].prim == Prim::recurrence;
}

Group group_for(const Problem& problem, const Storage& storage, const std::vector<Traits>& traits,
                const Root& root) {
  const ExprNode& node = problem.pool[root.id];
  const Shape& walked = problem.pool[walked_array(problem.pool, root)].shape;
  const bool is_data = node.variation == Variation::element || has_generated_axis(walked);
  Group group{.domain = walked,
              .uniform = !is_data && storage[root.buffer].origin != Buffer::Origin::output,
              .scans = !root.is_copy && node.prim == Prim::scan,
              .carries = is_recurrence(problem.pool, root),
              .accumulates = is_accumulated(problem.pool, root),
              .needs_window = root.needs_window,
              .roots = {root}};
  if (group.scans || group.carries) {
    const std::size_t axis = group.scans ? walked.size() - 1 : parts_of_recurrence(node).axis;
    const auto along = group.domain.begin() + static_cast<std::ptrdiff_t>(axis);
    std::rotate(along, along + 1, group.domain.end());
    group.form = Kernel::Form::rows;
    group.kept_axes = walked.size() - 1;
    group.reduced_axes = 1U << axis;
    return group;
  }
  const bool reduces = !root.is_copy && node.prim == Prim::reduce;
  Shape kept = node.shape;
  if (reduces && reduction_of(node).unfinished) kept.pop_back();
  if (!reduces || element_count(kept).is(1)) {
    // The position of a term counts on its channels being last.
    const std::optional<std::size_t> axis =
        channel_axis(problem.pool, traits, walked_array(problem.pool, root));
    if (axis && (!group.accumulates || *axis + 1 == walked.size())) {
      group.domain.erase(group.domain.begin() + static_cast<std::ptrdiff_t>(*axis));
    }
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

bool can_join(const Problem& problem, const Group& a, const Group& b) {
  if (a.carries || b.carries) {
    return a.carries && b.carries && a.uniform == b.uniform &&
           parts_of_recurrence(problem.pool[a.roots[0].id])
               .has_rounds_of(parts_of_recurrence(problem.pool[b.roots[0].id]));
  }
  if (!problem.request.passes.fuse) return false;
  if (a.form != b.form || a.reduced_axes != b.reduced_axes || a.uniform != b.uniform ||
      a.scans != b.scans || a.roots.size() >= most_roots ||
      sample_of(a.domain) != sample_of(b.domain)) {
    return false;
  }
  // The window schedule only stores.
  if ((a.needs_window && b.accumulates) || (b.needs_window && a.accumulates)) return false;
  // A table that happens to be as long as another, or as the data, stays apart, or that length
  // would need its own kernel.
  if (a.uniform && !a.accumulates && a.domain != b.domain) return false;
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

std::optional<std::size_t> channel_axis(const ExprPool& pool, const std::vector<Traits>& traits,
                                        ExprId array) {
  const Shape& shape = pool[array].shape;
  return has_channels(shape) ? shape.size() - 1 : traits[array].planes_axis;
}

bool is_accumulated(const ExprPool& pool, const Root& root) {
  const Prim prim = pool[root.id].prim;
  return !root.is_copy && (kind_of(prim) == PrimKind::reduction || prim == Prim::scan);
}

ExprId walked_array(const ExprPool& pool, const Root& root) {
  if (is_recurrence(pool, root)) return parts_of_recurrence(pool[root.id]).value;
  return is_accumulated(pool, root) ? pool[root.id].args[0] : root.id;
}

std::vector<Group> fuse(const Problem& problem, const Storage& storage,
                        const std::vector<Traits>& traits, std::span<const Root> roots) {
  std::vector<Group> groups;
  for (const Root& root : roots) {
    Group own = group_for(problem, storage, traits, root);
    const auto joined = std::find_if(groups.rbegin(), groups.rend(), [&](const Group& group) {
      return can_join(problem, group, own);
    });
    if (joined == groups.rend()) {
      groups.push_back(std::move(own));
    } else {
      joined->roots.push_back(root);
      joined->accumulates = joined->accumulates || own.accumulates;
      joined->needs_window = joined->needs_window || own.needs_window;
    }
  }
  for (Group& group : groups) {
    if (group.form == Kernel::Form::flat) flatten_channels(problem, traits, group);
  }
  return groups;
}

}  // namespace perch::planner
