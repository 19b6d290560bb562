#include "backends/cuda/codegen/kernel_names.h"

#include <algorithm>
#include <set>

#include "backends/cuda/codegen/statements.h"

namespace perch::cuda {

KernelNames::KernelNames(const Plan& of_plan, const Kernel& of_kernel)
    : plan(of_plan), kernel(of_kernel) {
  std::set<std::string> taken;
  for (const Operand& operand : kernel.operands) {
    const std::string name = identifier(plan.buffers[operand.buffer].name);
    members_.push_back(taken.insert(name).second ? name : cat(name, members_.size()));
  }
  find_streams();
}

void KernelNames::find_streams() {
  // Every stream holds registers for a whole tile; past this many, the body reads by address.
  constexpr std::size_t most_read_streams = 12;
  for (const Access& access : kernel.accesses) {
    access_streams_.push_back(-1);
    const Operand& operand = kernel.operands[access.operand];
    if (kernel.form != Kernel::Form::flat || access.width == 0 ||
        operand.placement != Placement::global)
      continue;
    if (operand.written && kernel.parts > 1) continue;
    std::string base = pointer(access.operand);
    const std::optional<std::int64_t> offset = plan.fixed_size(access.offset);
    if (offset != access.channel)
      base += " + " + (offset ? cat(*offset - access.channel) : size(access.offset));
    auto stream = std::find_if(streams_.begin(), streams_.end(), [&](const Stream& known) {
      return known.base == base && known.width == access.width;
    });
    if (stream == streams_.end()) {
      if (!operand.written && streams_.size() >= most_read_streams) continue;
      stream =
          streams_.insert(stream, {cat(members_[access.operand], "s", streams_.size()), base,
                                   buffer(access.operand).type, access.width, operand.written});
    }
    access_streams_.back() = stream - streams_.begin();
  }
}

const Stream* KernelNames::stream_of(std::size_t access) const {
  return access_streams_[access] < 0 ? nullptr : &streams_[access_streams_[access]];
}

std::string KernelNames::member(const Field& field) const {
  if (field.kind == Field::Kind::pointer) return members_[field.index];
  if (field.kind == Field::Kind::scratch) return "scratch";
  // By position, since the registers of the size program vary with its guards.
  return field.index == kernel.count ? "count" : cat("size", &field - kernel.fields.data());
}

std::string KernelNames::in_block(Placement space, const std::string& member) const {
  return cat(space == Placement::args ? "args" : kernel.name + "_constants", ".", member);
}

std::string KernelNames::field_text(Field::Kind kind, std::int32_t index) const {
  for (const Field& field : kernel.fields) {
    if (field.kind == kind && (kind == Field::Kind::scratch || field.index == index)) {
      return in_block(field.space, member(field));
    }
  }
  fail_machine(cat("the plan of ", kernel.name, " lacks a field that its code needs"));
}

std::string KernelNames::pointer(std::int32_t operand) const {
  return field_text(Field::Kind::pointer, operand);
}

std::string KernelNames::scratch() const { return field_text(Field::Kind::scratch, 0); }

std::string KernelNames::size(SizeId id) const {
  const std::optional<std::int64_t> fixed = plan.fixed_size(id);
  return fixed ? literal(Type::i64, to_word(*fixed)) : field_text(Field::Kind::size, id);
}

std::string KernelNames::array(std::int32_t operand) const {
  const Operand& held = kernel.operands[operand];
  if (held.placement == Placement::global) return pointer(operand);
  if (held.placement != Placement::shared) return in_block(held.placement, members_[operand]);
  return cat("perch_staged<", stored_type(buffer(operand).type), ">(", held.offset, " /* ",
             members_[operand], " */)");
}

std::int64_t KernelNames::staged_entries(std::int32_t operand) const {
  return buffer(operand).fixed_bytes / static_cast<std::int64_t>(size_of(buffer(operand).type)) /
         kernel.operands[operand].slices;
}

std::string KernelNames::element(std::int32_t operand, const std::string& address) const {
  const Operand& held = kernel.operands[operand];
  if (held.placement < Placement::shared && buffer(operand).shape.empty()) return array(operand);
  const std::string text = cat(array(operand), "[", address, "]");
  // An output may overwrite data, so only placed values go through the read-only path.
  return held.placed && held.placement == Placement::global ? cat("__ldg(&", text, ")") : text;
}

std::string KernelNames::lookup(std::int32_t operand, Register address) const {
  const Operand& held = kernel.operands[operand];
  if (held.row_width == 0 || held.placement < Placement::shared) {
    return element(operand, value_text(kernel.body, address));
  }
  // The compiler merges the loads of one row, as they are the same load.
  const Instruction& step = kernel.body[address];
  const bool has_channel = step.prim == Prim::add;
  return cat("perch_from_row<", held.row_width, ", ",
             has_channel ? kernel.body[step.args[1]].immediate : 0, ", ",
             held.placement == Placement::global ? "true" : "false", ">(", array(operand), " + ",
             value_text(kernel.body, has_channel ? step.args[0] : address), ")");
}

std::string KernelNames::address(const Access& access) const {
  return address(access, plan.fixed_size(access.offset) == 0 ? "" : size(access.offset));
}

std::string KernelNames::address(const Access& access, const std::string& offset) const {
  const auto narrowed = [&](const std::string& text) {
    return kernel.index_type == Type::i32 ? cat("i32(", text, ")") : text;
  };
  std::vector<std::string> terms;
  if (!offset.empty()) terms.push_back(narrowed(offset));
  if (access.width > 0)
    terms.push_back(access.width == 1 ? "at.flat" : cat("at.flat * ", access.width));
  for (std::size_t axis = 0; access.width == 0 && axis < access.strides.size(); ++axis) {
    const std::optional<std::int64_t> stride = plan.fixed_size(access.strides[axis]);
    if (stride == 0) continue;
    terms.push_back(
        cat("at.axis", axis, stride == 1 ? "" : " * " + narrowed(size(access.strides[axis]))));
  }
  return terms.empty() ? "0" : join(terms, " + ");
}

}  // namespace perch::cuda
