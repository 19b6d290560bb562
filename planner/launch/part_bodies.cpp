#include "planner/launch/part_bodies.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace perch::planner {
namespace {

constexpr std::int32_t all_parts = -1;
constexpr std::int32_t no_part = -2;

// Builds a body anew, with one instruction for each distinct value.
class DistinctBody {
 public:
  DistinctBody(const Program& original, PartBody& result)
      : result_(result),
        // A value may not leave its loop, so it cannot stand in for one elsewhere.
        merges_(std::none_of(original.begin(), original.end(), [](const Instruction& step) {
          return step.prim == Prim::loop_round;
        })) {}

  Register add(const Instruction& step, std::int32_t owner) {
    const auto next = static_cast<Register>(result_.body.size());
    const auto [known, is_new] =
        known_.try_emplace({step.prim, step.type, step.args, step.immediate}, next);
    if (merges_ && !is_new) return known->second;
    result_.body.push_back(step);
    result_.owners.push_back(owner);
    return next;
  }

  // `address - amount`, which leaves no trace where it undoes an addition.
  Register less(Register address, Word amount, std::int32_t owner) {
    const Instruction step = result_.body[address];
    Word offset = -amount;
    if (step.prim == Prim::add && result_.body[step.args[1]].prim == Prim::constant) {
      address = step.args[0];
      offset += result_.body[step.args[1]].immediate;
    }
    offset = convert(offset, Type::i64, step.type);
    if (offset == 0) return address;
    const Register constant = add({.type = step.type, .immediate = offset}, owner);
    return add({Prim::add, step.type, {address, constant, no_register}}, owner);
  }

 private:
  PartBody& result_;
  bool merges_;
  std::map<std::tuple<Prim, Type, std::array<Register, 3>, Word>, Register> known_;
};

// For each instruction, the one part whose stores need it, if there is just one.
std::vector<std::int32_t> parts_needing(const Program& body, const std::vector<Store>& stores) {
  std::vector<std::int32_t> parts(body.size(), no_part);
  const auto need = [&](Register value, std::int32_t part) {
    if (value != no_register && parts[value] != part)
      parts[value] = parts[value] == no_part ? part : all_parts;
  };
  for (const Store& store : stores) need(store.value, store.part);
  for (std::size_t at = parts.size(); at-- > 0;) {
    if (parts[at] == no_part) continue;
    for (const Register arg : body[at].args) need(arg, parts[at]);
  }
  return parts;
}

PartBody part_body_of(const Plan& plan, const Kernel& kernel) {
  const std::vector<std::int32_t> parts = parts_needing(kernel.body, kernel.stores);
  PartBody result{.stores = kernel.stores};
  DistinctBody body(kernel.body, result);
  std::vector<Register> moved;
  for (std::size_t at = 0; at < kernel.body.size(); ++at) {
    Instruction step = kernel.body[at];
    for (Register& arg : step.args) {
      if (arg != no_register) arg = moved[arg];
    }
    if (step.prim == Prim::load && kernel.operands[step.immediate].slices > 1) {
      const Word entries = plan.staged_entries(kernel.operands[step.immediate]);
      step.args[0] = body.less(step.args[0], parts[at] * entries, kernel.owners[at]);
    }
    moved.push_back(body.add(step, kernel.owners[at]));
  }
  for (Store& store : result.stores) store.value = moved[store.value];
  result.parts_differ = std::ranges::any_of(parts_needing(result.body, result.stores),
                                            [](std::int32_t part) { return part >= 0; });
  return result;
}

}  // namespace

Plan make_part_bodies(Plan plan) {
  for (Kernel& kernel : plan.kernels) {
    if (kernel.parts > 1) kernel.part_body = part_body_of(plan, kernel);
  }
  return plan;
}

}  // namespace perch::planner
