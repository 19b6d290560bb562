#pragma once
#include <functional>
#include <string>

#include "backends/cuda/codegen/writer.h"
#include "core/ir/program.h"

namespace perch::cuda {

// A user's name as a C++ identifier. It ends in an underscore, so it is no keyword or macro.
// Different names can give the same one.
[[nodiscard]] std::string identifier(std::string_view name);

// The type of an element in memory, where a bool is a byte.
[[nodiscard]] std::string stored_type(Type type);
[[nodiscard]] std::string literal(Type type, Word bits);
// The text that stands for a register: a constant itself, or its variable.
[[nodiscard]] std::string value_text(const Program& program, Register value);

// Gives the expression for an instruction that comes from outside the program.
using LeafText = std::function<std::string(const Instruction&)>;

// Whether `step` opens a loop that is too long to unroll whole.
[[nodiscard]] bool is_long_loop(const Instruction& step);
void open_loop(Writer& out, const Program& program, Register state);
// Declares the variable of one instruction.
void write_statement(Writer& out, const Program& program, Register at, const LeafText& leaf);

// Writes a program as C++ statements, for the host or the device. `heading` gives a comment to put
// above an instruction, or nothing.
void write_statements(Writer& out, const Program& program, const LeafText& leaf,
                      const std::function<std::string(Register)>& heading = {});

}  // namespace perch::cuda
