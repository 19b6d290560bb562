#pragma once
#include <functional>
#include <string>

#include "backends/cuda/codegen/writer.h"
#include "core/program.h"

namespace perch::cuda {

// A user's name as a C++ identifier. It ends in an underscore, so it is no keyword or macro.
// Different names can give the same one.
[[nodiscard]] std::string identifier(std::string_view name);

// The type of an element in memory, where a bool is a byte.
[[nodiscard]] std::string stored_type(Type type);
[[nodiscard]] std::string literal(Type type, Word bits);
// The text that stands for a register: a constant itself, or its variable.
[[nodiscard]] std::string value_text(const Program& program, Register value);

// Writes a program as C++ statements, for the host or the device. `leaf` gives the expression for
// what comes from outside, and `heading` a comment to put above an instruction, or nothing.
void write_statements(Writer& out, const Program& program,
                      const std::function<std::string(const Instruction&)>& leaf,
                      const std::function<std::string(Register)>& heading = {});

}  // namespace perch::cuda
