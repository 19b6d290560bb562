#include "planner/placement/pack.h"

#include <unordered_set>

#include "planner/cost/cost_model.h"

namespace perch::planner {
namespace {

void pack_fields(Kernel& kernel, const Plan& plan) {
  kernel.fields.clear();
  for (std::size_t index = 0; index < kernel.operands.size(); ++index) {
    if (is_packed(kernel.operands[index].placement)) continue;
    kernel.fields.push_back({Field::Kind::pointer, static_cast<std::int32_t>(index)});
  }
  for (const Field& field : own_fields(kernel, plan)) kernel.fields.push_back(field);

  for (Field& field : kernel.fields) {
    const bool spills = kernel.args_bytes + field_bytes > args_room(plan.target.limits);
    std::int64_t& end = spills ? kernel.constant_bytes : kernel.args_bytes;
    field.space = spills ? Placement::constant : Placement::args;
    field.offset = end;
    end += field_bytes;
  }
}

}  // namespace

std::vector<Field> own_fields(const Kernel& kernel, const Plan& plan) {
  std::vector<Field> fields;
  std::unordered_set<SizeId> seen;
  const auto need = [&](SizeId id) {
    if (id == no_size || plan.fixed_size(id) || !seen.insert(id).second) return;
    fields.push_back({Field::Kind::size, id});
  };
  const auto need_sizes_of = [&](const Program& program) {
    for (const Instruction& instruction : program) {
      if (instruction.prim == Prim::size) need(static_cast<SizeId>(instruction.immediate));
    }
  };

  const bool flat = kernel.schedule == Schedule::flat;
  need(kernel.count);
  for (const Access& access : kernel.accesses) {
    need(access.offset);
    if (access.width != 0) continue;
    for (const SizeId stride : access.strides) need(stride);
  }
  need_sizes_of(kernel.body);
  if (!flat || kernel.uses_coordinates()) {
    for (const SizeId extent : kernel.extents) need(extent);
  }
  if (kernel.form != Kernel::Form::flat) need(kernel.result_count);
  for (const auto& [name, size] : kernel.grid) need(size);
  if (kernel.window) {
    need_sizes_of(kernel.window->starts);
    need_sizes_of(kernel.window->body);
    for (const WindowBody::Run& run : kernel.window->reads) need(run.row_stride);
    for (const WindowBody::Run& run : kernel.window->writes) need(run.row_stride);
  }
  if (kernel.reduces()) fields.push_back({Field::Kind::scratch});
  return fields;
}

void pack(Kernel& kernel, const Plan& plan, std::span<const std::int64_t> histogram_bytes) {
  kernel.args_bytes = kernel.constant_bytes = kernel.shared_bytes = 0;
  pack_fields(kernel, plan);

  // From the widest type down, each value starts aligned where the last one ended.
  for (const std::size_t width : {8, 4, 2, 1}) {
    for (Operand& operand : kernel.operands) {
      const Buffer& buffer = plan.buffers[operand.buffer];
      if (operand.placement == Placement::global || size_of(buffer.type) != width) continue;
      if (operand.placement == Placement::shared) {
        operand.offset = kernel.shared_bytes;
        kernel.shared_bytes += round_up(buffer.fixed_bytes / operand.slices, staging_unit);
      } else {
        std::int64_t& end =
            operand.placement == Placement::args ? kernel.args_bytes : kernel.constant_bytes;
        operand.offset = end;
        end += buffer.fixed_bytes;
      }
    }
  }
  for (std::size_t index = 0; index < kernel.histograms.size(); ++index) {
    kernel.histograms[index].shared_offset = histogram_bytes[index] > 0 ? kernel.shared_bytes : -1;
    kernel.shared_bytes += histogram_bytes[index] * kernel.histograms[index].copies;
  }
}

}  // namespace perch::planner
