#include "backends/cuda/codegen/element/kernel_names.h"

#include <set>

#include "backends/cuda/codegen/element/statements.h"

namespace perch::cuda {

KernelNames::KernelNames(const Plan& of_plan, const Kernel& of_kernel)
    : plan(of_plan), kernel(of_kernel), body(of_kernel.gpu_body()) {
  std::set<std::string> taken;
  for (const Operand& operand : kernel.operands) {
    const std::string name = identifier(plan.buffers[operand.buffer].name);
    members_.push_back(taken.insert(name).second ? name
                                                 : fmt::format("{}{}", name, members_.size()));
  }
  for (std::size_t index = 0; index < kernel.wide_arrays.size(); ++index) {
    const Access& access = kernel.accesses[kernel.wide_arrays[index].access];
    const std::optional<std::int64_t> offset = plan.fixed_size(access.offset);
    (kernel.operands[access.operand].written ? wide_writes_ : wide_reads_)
        .push_back({.member = wide_member(index),
                    .base = pointer(access.operand) +
                            (offset ? plus(*offset - access.channel) : " + " + size(access.offset)),
                    .pointer = pointer(access.operand),
                    .address = address(access),
                    .type = buffer(access.operand).type,
                    .channels = kernel.schedule == Schedule::flat ? access.width : 1,
                    .route = kernel.wide_arrays[index].route});
  }
}

std::string KernelNames::wide_member(std::size_t index) const {
  return fmt::format("{}s{}", members_[kernel.wide_arrays[index].operand], index);
}

std::string KernelNames::channel(const Access& access) const {
  return fmt::format("{}[{}]", wide_member(access.wide_array),
                     kernel.schedule == Schedule::flat ? access.channel : 0);
}

std::string KernelNames::member(const Field& field) const {
  if (field.kind == Field::Kind::pointer) return members_[field.index];
  if (field.kind == Field::Kind::scratch) return "scratch";
  // By position, since the registers of the size program vary with its guards.
  return field.index == kernel.count ? "count"
                                     : fmt::format("size{}", &field - kernel.fields.data());
}

std::string KernelNames::in_block(Placement space, const std::string& member) const {
  return space == Placement::args ? "args." + member
                                  : fmt::format("{}_constants.{}", kernel.name, member);
}

std::string KernelNames::field_text(Field::Kind kind, std::int32_t index) const {
  for (const Field& field : kernel.fields) {
    if (field.kind == kind && (kind == Field::Kind::scratch || field.index == index)) {
      return in_block(field.space, member(field));
    }
  }
  fail_machine(fmt::format("the plan of {} lacks a field that its code needs", kernel.name));
}

std::string KernelNames::pointer(std::int32_t operand) const {
  return field_text(Field::Kind::pointer, operand);
}

std::string KernelNames::scratch() const { return field_text(Field::Kind::scratch, 0); }

std::string KernelNames::size(SizeId id) const {
  const std::optional<std::int64_t> fixed = plan.fixed_size(id);
  return fixed ? literal(Type::i64, to_word(*fixed)) : field_text(Field::Kind::size, id);
}

std::string KernelNames::extent(std::size_t axis) const {
  return fmt::format("{}({})", counter_type(), size(kernel.extents[axis]));
}

std::string KernelNames::array(std::int32_t operand) const {
  const Operand& held = kernel.operands[operand];
  if (held.placement == Placement::global) return pointer(operand);
  if (held.placement != Placement::shared) return in_block(held.placement, members_[operand]);
  return fmt::format("perch_staged<{}>({} /* {} */)", stored_type(buffer(operand).type),
                     held.offset, members_[operand]);
}

std::string KernelNames::element(std::int32_t operand, const std::string& address) const {
  const Operand& held = kernel.operands[operand];
  if (is_packed(held.placement) && buffer(operand).shape.empty()) return array(operand);
  // An output may overwrite data, so only placed values go through the read-only path.
  return held.placed && held.placement == Placement::global
             ? fmt::format("__ldg(&{}[{}])", array(operand), address)
             : fmt::format("{}[{}]", array(operand), address);
}

std::string KernelNames::first_entry(std::int32_t operand) const {
  const bool is_scalar =
      is_packed(kernel.operands[operand].placement) && buffer(operand).shape.empty();
  return (is_scalar ? "&" : "") + array(operand);
}

std::string KernelNames::lookup(std::int32_t operand, Register address) const {
  const Operand& held = kernel.operands[operand];
  if (held.row_width == 0 || is_packed(held.placement)) {
    return element(operand, value_text(body, address));
  }
  // The compiler merges the loads of one row, as they are the same load.
  const Instruction& step = body[address];
  const bool has_channel = step.prim == Prim::add;
  return fmt::format("perch_from_row<{}, {}, {}>({} + {})", held.row_width,
                     has_channel ? body[step.args[1]].immediate : 0,
                     held.placement == Placement::global, array(operand),
                     value_text(body, has_channel ? step.args[0] : address));
}

std::string KernelNames::address(const Access& access) const {
  return address(access, plan.fixed_size(access.offset) == 0 ? "" : size(access.offset));
}

std::string KernelNames::address(const Access& access, const std::string& offset) const {
  const auto narrowed = [&](const std::string& text) {
    return kernel.index_type == Type::i32 ? fmt::format("i32({})", text) : text;
  };
  std::vector<std::string> terms;
  if (!offset.empty()) terms.push_back(narrowed(offset));
  if (access.width > 0) terms.push_back("at.flat" + times(access.width));
  for (std::size_t axis = 0; access.width == 0 && axis < access.strides.size(); ++axis) {
    const std::optional<std::int64_t> stride = plan.fixed_size(access.strides[axis]);
    if (stride == 0) continue;
    terms.push_back(fmt::format("at.axis{}{}", axis,
                                stride == 1 ? "" : " * " + narrowed(size(access.strides[axis]))));
  }
  return terms.empty() ? "0" : join(terms, " + ");
}

}  // namespace perch::cuda
