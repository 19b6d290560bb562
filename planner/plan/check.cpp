#include "planner/plan/check.h"

#include <algorithm>
#include <map>

#include "planner/plan/checker.h"

namespace perch {
namespace {

struct PlacedBytes {
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  std::int64_t alignment = 1;
};

std::map<Placement, std::vector<PlacedBytes>> pieces_of(const Plan& plan, const Kernel& kernel) {
  std::map<Placement, std::vector<PlacedBytes>> spaces;
  for (const Field& field : kernel.fields) {
    spaces[field.space].push_back({field.offset, field_bytes, field_bytes});
  }
  for (const Operand& operand : kernel.operands) {
    if (operand.placement == Placement::global) continue;
    const Buffer& buffer = plan.buffers[operand.buffer];
    spaces[operand.placement].push_back({operand.offset, buffer.fixed_bytes / operand.slices,
                                         is_packed(operand.placement)
                                             ? static_cast<std::int64_t>(size_of(buffer.type))
                                             : staging_unit});
  }
  for (const Histogram& histogram : kernel.histograms) {
    if (histogram.shared_offset < 0) continue;
    spaces[Placement::shared].push_back({histogram.shared_offset,
                                         histogram.counters_bytes() * histogram.copies,
                                         static_cast<std::int64_t>(size_of(histogram.type))});
  }
  return spaces;
}

void check_space(const Checker& check, Placement space, std::vector<PlacedBytes> pieces,
                 std::int64_t used, std::int64_t limit) {
  std::ranges::sort(pieces, {}, &PlacedBytes::offset);
  std::int64_t end = 0;
  for (const auto [offset, bytes, alignment] : pieces) {
    check.require(bytes > 0, "{} +{} has no fixed size", name_of(space), offset);
    check.require(offset % alignment == 0, "{} +{} is not aligned", name_of(space), offset);
    check.require(offset >= end, "{} +{} overlaps what is before it", name_of(space), offset);
    end = offset + bytes;
  }
  check.require(end <= used, "{} ends at {}, past its {} bytes", name_of(space), end, used);
  check.require(used == 0 || used <= limit, "{} takes {} bytes, and the limit is {}",
                name_of(space), used, limit);
}

void check_places(const Checker& check, const Plan& plan, const Kernel& kernel) {
  std::vector<int> pointers(kernel.operands.size());
  for (const Field& field : kernel.fields) {
    check.require(is_packed(field.space), "a field is in {}", name_of(field.space));
    if (field.kind != Field::Kind::pointer) continue;
    check.at(kernel.operands, field.index, "operand");
    ++pointers[field.index];
  }
  for (std::size_t index = 0; index < kernel.operands.size(); ++index) {
    const Operand& operand = kernel.operands[index];
    const Placement place = operand.placement;
    const bool may_move = operand.placed && !operand.written;
    const bool legal = is_packed(place)
                           ? may_move && plan.buffers[operand.buffer].on_host()
                           : place == Placement::global || (place == Placement::shared && may_move);
    check.require(legal, "operand #{} cannot be in {}", index, name_of(place));
    check.require(pointers[index] == (is_in_memory(place) ? 1 : 0), "operand #{} has {} pointers",
                  index, pointers[index]);
  }
}

void check_tiles(const Checker& check, const Kernel& kernel) {
  const Launch& launch = kernel.launch;
  check.require(launch.vector_width > 0 && launch.vectors > 0 && launch.unrolled > 0 &&
                    launch.vectors % launch.unrolled == 0,
                "{} vectors of {} cannot be unrolled by {}", launch.vectors, launch.vector_width,
                launch.unrolled);
  check.require(kernel.part_body.has_value() == (kernel.parts > 1),
                "its parts and its part body disagree");
  for (const Access& access : kernel.accesses) {
    if (access.wide_array < 0) continue;
    const WideArray& array = check.at(kernel.wide_arrays, access.wide_array, "wide array");
    check.require(array.operand == access.operand &&
                      check.at(kernel.accesses, array.access, "access").width == access.width &&
                      access.width > 0 &&
                      kernel.operands[access.operand].placement == Placement::global,
                  "wide array {} cannot serve operand #{}", access.wide_array, access.operand);
  }
}

}  // namespace

void check_placement(const Plan& plan) {
  const Limits& limits = plan.target.limits;
  for (const Kernel& kernel : plan.kernels) {
    const Checker check("kernel " + kernel.name);
    check_places(check, plan, kernel);
    auto spaces = pieces_of(plan, kernel);
    check_space(check, Placement::args, spaces[Placement::args], kernel.args_bytes,
                limits.args_bytes / field_bytes * field_bytes);
    check_space(check, Placement::constant, spaces[Placement::constant], kernel.constant_bytes,
                limits.constant_bytes);
    check_space(check, Placement::shared, spaces[Placement::shared], kernel.shared_bytes,
                limits.shared_bytes - kernel.static_shared_bytes() -
                    (limits.args_in_shared ? kernel.args_bytes : 0));
  }
}

void check_launches(const Plan& plan) {
  for (const Kernel& kernel : plan.kernels) {
    const Checker check("kernel " + kernel.name);
    const Launch& launch = kernel.launch;
    check.require(launch.threads > 0 && launch.threads <= plan.target.limits.threads_per_block,
                  "a block cannot have {} threads", launch.threads);
    for (const auto& [start, rounds] : kernel.long_loops) {
      check.require(check.at(kernel.gpu_body(), start, "register").prim == Prim::loop_round,
                    "%{} opens no loop", start);
    }
    if (kernel.schedule == Schedule::flat) {
      check_tiles(check, kernel);
    } else {
      const std::int32_t spanned = kernel.teams.threads * kernel.teams.side_by_side;
      check.require(spanned > 0 && launch.threads % spanned == 0,
                    "a block does not hold whole teams of {}", kernel.teams.threads);
      check.require(kernel.grid.contains(GridSize::tasks), "it has no tasks");
    }
  }
}

void check_plan(const Plan& plan) {
  check_kernels(plan);
  check_placement(plan);
  check_launches(plan);
}

}  // namespace perch
