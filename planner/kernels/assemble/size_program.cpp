#include "planner/kernels/assemble/size_program.h"

#include "core/ir/generated.h"

namespace perch::planner {

SizeId SizeProgram::operator[](ExprId formula) {
  if (const auto known = registers_.find(formula); known != registers_.end()) {
    return known->second;
  }
  const ExprNode& node = pool_[formula];
  Instruction step{.prim = node.prim, .type = node.type, .immediate = node.immediate};
  if (is_generated(node)) {
    // Kernels would build a plain constant in, and each new length would be compiled again.
    const SizeId inverse = (*this)[pool_.constant(Type::i64, ~node.sample)];
    step = {Prim::bit_not, Type::i64, {static_cast<Register>(inverse), no_register, no_register}};
  }
  for (std::size_t arg = 0; arg < node.args.size(); ++arg) {
    step.args[arg] = static_cast<Register>((*this)[node.args[arg]]);
  }
  plan_.sizes.push_back(step);
  plan_.sample_sizes.push_back(node.sample);
  return registers_[formula] = static_cast<SizeId>(plan_.sizes.size() - 1);
}

void SizeProgram::read(ExprId formula, Instruction& step, Program& program) {
  const Type type = pool_[formula].type;
  if (type == Type::i64) {
    step = {.prim = Prim::size, .immediate = static_cast<Word>((*this)[formula])};
    return;
  }
  // Sizes travel as i64, so any other type travels as its bits.
  const Type bits = is_float(type) ? unsigned_of_size(size_of(type)) : type;
  const ExprId wide =
      pool_.scalar(Prim::cast, Type::i64, {pool_.scalar(Prim::bitcast, bits, {formula})});
  const auto convert_last = [&](Prim prim, Type to) {
    program.push_back(step);
    step = {prim, to, {static_cast<Register>(program.size() - 1), no_register, no_register}};
  };
  read(wide, step, program);
  convert_last(Prim::cast, bits);
  if (bits != type) convert_last(Prim::bitcast, type);
}

}  // namespace perch::planner
