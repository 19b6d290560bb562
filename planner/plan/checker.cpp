#include "planner/plan/checker.h"

#include <algorithm>

namespace perch {
namespace {

bool has_operand_types(const Program& program, const Instruction& step) {
  const auto type = [&](std::size_t arg) { return program[step.args[arg]].type; };
  switch (kind_of(step.prim)) {
    case PrimKind::comparison: return step.type == Type::boolean && type(0) == type(1);
    case PrimKind::choice:
      return type(0) == Type::boolean && type(1) == step.type && type(2) == step.type;
    case PrimKind::conversion:
      return step.prim == Prim::cast || size_of(type(0)) == size_of(step.type);
    case PrimKind::native: return program[step.args[0]].prim == Prim::argument;
    case PrimKind::element: return step.prim != Prim::load || is_integer(type(0));
    case PrimKind::loop:
      if (step.prim == Prim::loop_round) return step.type == Type::i32 && is_integer(type(0));
      if (step.prim == Prim::loop_exit) return type(0) == Type::boolean;
      if (step.prim == Prim::loop_next) return type(0) == type(1);
      return step.prim == Prim::loop_end || type(0) == step.type;
    default:
      return std::all_of(step.args.begin(), step.args.end(), [&](Register arg) {
        return arg == no_register || program[arg].type == step.type;
      });
  }
}

bool has_operand_count(const Instruction& step) {
  const auto count = std::ranges::find(step.args, no_register) - step.args.begin();
  if (info_of(step.prim).operands != any_count) return count == info_of(step.prim).operands;
  return count >= (step.prim == Prim::loop_next ? 2 : 1);
}

// Loops end in the order that they opened, and nothing inside one is read after its end.
void check_loops(const Checker& check, const Program& program) {
  std::vector<Register> open;
  std::vector<Register> loop_of;  // for each instruction, the innermost that it is in
  for (Register at{}; at < std::ssize(program); ++at) {
    const Instruction& step = program[at];
    for (const Register arg : step.args) {
      check.require(arg == no_register || loop_of[arg] == no_register ||
                        program[arg].prim == Prim::constant ||
                        std::ranges::binary_search(open, loop_of[arg]),
                    "%{} uses %{} after the end of its loop", at, arg);
    }
    if (step.prim == Prim::loop_round) open.push_back(at);
    if (step.prim == Prim::loop_end) {
      check.require(!open.empty() && open.back() == step.args[0], "%{} ends the wrong loop", at);
      open.pop_back();
    }
    loop_of.push_back(open.empty() ? no_register : open.back());
  }
  check.require(open.empty(), "a loop does not end");
}

}  // namespace

void check_program(const Checker& check, const Program& program, const LeafCheck& check_leaf) {
  for (Register at{}; at < std::ssize(program); ++at) {
    const Instruction& step = program[at];
    check.require(has_operand_count(step), "%{} has the wrong number of operands for {}", at,
                  name_of(step.prim));
    for (const Register arg : step.args) {
      check.require(arg >= no_register && arg < at, "%{} uses %{} before it is computed", at, arg);
    }
    check.require(has_operand_types(program, step), "%{} has the wrong types for {} {}", at,
                  name_of(step.prim), step.type);
    if (!is_elementwise(step.prim) && step.prim != Prim::constant && step.prim != Prim::argument &&
        step.prim != Prim::any_index && kind_of(step.prim) != PrimKind::loop) {
      check_leaf(step);
    }
  }
  check_loops(check, program);
}

}  // namespace perch
