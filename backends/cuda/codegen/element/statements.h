#pragma once
#include <functional>
#include <map>
#include <string>

#include "backends/cuda/codegen/element/writer.h"
#include "core/ir/scalar/program.h"

namespace perch::cuda {

// A user's name as a C++ identifier. It ends in an underscore, so it is no keyword or macro.
// Different names can give the same one.
[[nodiscard]] std::string identifier(std::string_view name);
// The same without that underscore, to be read in a comment.
[[nodiscard]] std::string comment_name(std::string_view name);

// The type of an element in memory, where a bool is a byte.
[[nodiscard]] std::string stored_type(Type type);
[[nodiscard]] std::string literal(Type type, Word bits);
// The text that stands for a register: a constant itself, or its variable.
[[nodiscard]] std::string value_text(const Program& program, Register value);

// Whether the register is written out where it is used, and so has no variable.
[[nodiscard]] bool is_inline(const Program& program, Register value);

// What a program's statements take from the code around them.
struct Surroundings {
  // The expression for an instruction that comes from outside the program, as a `call` does.
  std::function<std::string(const Instruction&)> leaf;
  // If given, a comment to put above an instruction, or nothing.
  std::function<std::string(Register)> heading;
  // `Kernel::long_loops`, or null on the host, whose compiler unrolls as it likes.
  const std::map<Register, std::int32_t>* long_loops = nullptr;
  // If not empty: for each register, whether a thread's elements all have the same value there.
  std::vector<bool> shared_values{};
};

void open_loop(Writer& out, const Program& program, Register round, const Surroundings& around);
// Declares the variable of one instruction.
void write_statement(Writer& out, const Program& program, Register at, const Surroundings& around);
// Writes a program as C++ statements, for the host or the device.
void write_statements(Writer& out, const Program& program, const Surroundings& around);

}  // namespace perch::cuda
