#include "backends/cuda/codegen/parts.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace perch::cuda {
namespace {

constexpr std::int32_t all_parts = -1;
constexpr std::int32_t no_part = -2;

// Builds a kernel's body anew, with one instruction for each distinct value.
class DistinctBody {
 public:
  explicit DistinctBody(Kernel& kernel)
      : kernel_(kernel),
        // A value may not leave its loop, so it cannot stand in for one elsewhere.
        merges_(std::none_of(kernel.body.begin(), kernel.body.end(),
                             [](const Instruction& step) { return step.prim == Prim::fold; })) {
    kernel_.body.clear();
    kernel_.owners.clear();
  }

  Register add(const Instruction& step, std::int32_t owner) {
    const auto next = static_cast<Register>(kernel_.body.size());
    const auto [known, is_new] =
        known_.try_emplace({step.prim, step.type, step.args, step.immediate}, next);
    if (merges_ && !is_new) return known->second;
    kernel_.body.push_back(step);
    kernel_.owners.push_back(owner);
    return next;
  }

  // `address - amount`, which leaves no trace where it undoes an addition.
  Register less(Register address, Word amount, std::int32_t owner) {
    const Instruction step = kernel_.body[address];
    Word offset = -amount;
    if (step.prim == Prim::add && kernel_.body[step.args[1]].prim == Prim::constant) {
      address = step.args[0];
      offset += kernel_.body[step.args[1]].immediate;
    }
    offset = convert(offset, Type::i64, step.type);
    if (offset == 0) return address;
    const Register constant = add({.type = step.type, .immediate = offset}, owner);
    return add({Prim::add, step.type, {address, constant, no_register}}, owner);
  }

 private:
  Kernel& kernel_;
  bool merges_;
  std::map<std::tuple<Prim, Type, std::array<Register, 3>, Word>, Register> known_;
};

// For each instruction, the one part whose stores need it, if there is just one.
std::vector<std::int32_t> parts_needing(const Kernel& kernel) {
  std::vector<std::int32_t> parts(kernel.body.size(), no_part);
  const auto need = [&](Register value, std::int32_t part) {
    if (value != no_register && parts[value] != part)
      parts[value] = parts[value] == no_part ? part : all_parts;
  };
  for (const Store& store : kernel.stores) need(store.value, store.part);
  for (std::size_t at = parts.size(); at-- > 0;) {
    if (parts[at] == no_part) continue;
    for (const Register arg : kernel.body[at].args) need(arg, parts[at]);
  }
  return parts;
}

}  // namespace

bool parts_differ(const Kernel& kernel) {
  return kernel.parts > 1 &&
         std::ranges::any_of(parts_needing(kernel), [](std::int32_t part) { return part >= 0; });
}

Kernel within_slices(const Plan& plan, const Kernel& kernel) {
  if (kernel.parts == 1) return kernel;
  const KernelNames names(plan, kernel);
  const std::vector<std::int32_t> parts = parts_needing(kernel);
  Kernel seen = kernel;
  DistinctBody body(seen);
  std::vector<Register> moved;
  for (std::size_t at = 0; at < kernel.body.size(); ++at) {
    Instruction step = kernel.body[at];
    for (Register& arg : step.args) {
      if (arg != no_register) arg = moved[arg];
    }
    if (step.prim == Prim::load && kernel.operands[step.immediate].slices > 1) {
      const Word entries = names.staged_entries(static_cast<std::int32_t>(step.immediate));
      step.args[0] = body.less(step.args[0], parts[at] * entries, kernel.owners[at]);
    }
    moved.push_back(body.add(step, kernel.owners[at]));
  }
  for (Store& store : seen.stores) store.value = moved[store.value];
  return seen;
}

void write_stores_of_parts(Writer& out, const KernelNames& names) {
  const Kernel& kernel = names.kernel;
  // Stores that differ only in their offset, as the channels of one array do, by part.
  std::map<std::pair<std::int32_t, std::string>, std::multimap<std::int32_t, std::int32_t>> groups;
  for (const Store& store : kernel.stores) {
    const Access& access = kernel.accesses[store.access];
    groups[{access.operand, names.address(access, "")}].insert({store.part, store.access});
  }
  for (const auto& [key, stores] : groups) {
    bool one_each = std::ssize(stores) == kernel.parts;
    for (std::int32_t part = 0; part < kernel.parts; ++part) one_each &= stores.contains(part);
    std::string offset;
    std::string value;
    for (const auto& [part, index] : stores) {
      const Access& access = kernel.accesses[index];
      if (!one_each) {
        out.line("if (at.part == ", part, ") ", names.element(key.first, names.address(access)),
                 " = out.store", index, ";");
      }
      const std::string choice = part + 1 < kernel.parts ? cat("at.part == ", part, " ? ") : "";
      offset += cat(part > 0 ? " : " : "", choice, names.size(access.offset));
      value += cat(part > 0 ? " : " : "", choice, "out.store", index);
    }
    if (!one_each) continue;
    // One store serves all parts. With a branch for each, the compiler repeats the body.
    const Access& any = kernel.accesses[stores.begin()->second];
    out.line(names.element(key.first, names.address(any, cat("(", offset, ")"))), " = ", value,
             ";");
  }
}

}  // namespace perch::cuda
