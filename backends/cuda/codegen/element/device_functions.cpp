#include "backends/cuda/codegen/element/device_functions.h"

#include <charconv>
#include <map>
#include <sstream>

#include "backends/cuda/codegen/element/element_code.h"
#include "backends/cuda/codegen/element/statements.h"
#include "core/ir/native/native_op.h"

namespace perch::cuda {
namespace {

// By the immediates of their calls.
std::map<Word, const NativeOp*> functions_called(std::span<const Kernel> kernels) {
  std::map<Word, const NativeOp*> called;
  for (const Kernel& kernel : kernels) {
    for (const Instruction& step : kernel.body) {
      if (step.prim == Prim::call) called[step.immediate] = kernel.natives[step.immediate].get();
    }
  }
  return called;
}

std::string caller_name(const NativeOp& op, Word number) {
  return fmt::format("{}call{}", identifier(op.name), number);
}

// What compilers take for the files of the user's text, and of the call of it.
std::string source_label(const NativeOp& op) { return "op " + op.name; }
std::string call_label(const NativeOp& op) { return "call of op " + op.name; }

// The line of `label(7): error: ...` or of `label:7:1: error: ...`; 0 for any other text.
int line_of_error(std::string_view report, const std::string& label) {
  if (!report.starts_with(label + '(') && !report.starts_with(label + ':')) return 0;
  int line = 0;
  std::from_chars(report.data() + label.size() + 1, report.data() + report.size(), line);
  return line;
}

std::string text_of_line(const std::string& source, int number) {
  std::istringstream lines(source);
  std::string line;
  while (number-- > 0) {
    if (!std::getline(lines, line)) return {};
  }
  return line;
}

std::string signature_of(const NativeOp& op, const std::string& name) {
  std::vector<std::string> parameters;
  parameters.reserve(op.parameters.size());
  for (const auto& [type, is_pointer] : op.parameters) {
    parameters.push_back(is_pointer ? fmt::format("const {}* a{}", type, parameters.size())
                                    : fmt::format("{} a{}", type, parameters.size()));
  }
  return fmt::format("{} {}({})", op.result, name, join(parameters, ", "));
}

}  // namespace

DeviceFunctions device_functions_of(std::span<const Kernel> kernels) {
  DeviceFunctions text;
  for (const auto& [number, op] : functions_called(kernels)) {
    const std::string caller =
        fmt::format("{} {}", device_function, signature_of(*op, caller_name(*op, number)));
    std::vector<std::string> arguments;
    while (arguments.size() < op->parameters.size()) {
      arguments.push_back(fmt::format("a{}", arguments.size()));
    }
    text.declarations += caller + ";\n\n";
    // The inner namespace keeps the helpers of two ops apart, and the outer lets all be inlined.
    text.definitions += fmt::format(
        R"(namespace {{ namespace {0}source{1} {{
#line 1 "{2}"
{3}
}}}}
#line 1 "{4}"
{5} {{ return {0}source{1}::{6}({7}); }}

)",
        identifier(op->name), number, source_label(*op), op->source, call_label(*op), caller,
        op->name, join(arguments, ", "));
  }
  return text;
}

std::string call_text(const KernelNames& names, const Program& program, const Instruction& call) {
  std::vector<std::string> arguments;
  for (const Register value : arguments_of(program, call)) {
    arguments.push_back(is_all_of_table(program, value)
                            ? names.first_entry(static_cast<std::int32_t>(program[value].immediate))
                            : value_text(program, value));
  }
  return fmt::format("{}({})", caller_name(*names.kernel.natives[call.immediate], call.immediate),
                     join(arguments, ", "));
}

void fail_if_in_device_function(std::span<const Kernel> kernels, const Error& failure) {
  constexpr std::string_view marker = "error: ";
  const auto called = functions_called(kernels);
  std::istringstream log(failure.message());
  for (std::string report; std::getline(log, report);) {
    const std::size_t at = report.find(marker);
    if (at == std::string::npos) continue;
    for (const auto& [number, op] : called) {
      const std::string message = fmt::format("the device function of op {} does not compile: {}",
                                              quote(op->name), report.substr(at + marker.size()));
      if (const int line = line_of_error(report, source_label(*op)); line > 0) {
        throw Error(
            Error::Kind::input,
            {.file = source_label(*op), .line = line, .text = text_of_line(op->source, line)},
            message);
      }
      if (line_of_error(report, call_label(*op)) > 0) {
        fail(message, fmt::format("its text must define __device__ {}, and close all its braces.",
                                  signature_of(*op, op->name)));
      }
    }
  }
}

}  // namespace perch::cuda
