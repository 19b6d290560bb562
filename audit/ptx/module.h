#pragma once
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/source.h"

// PTX as it is written. All names are views of the module's text.
namespace perch::ptx {

enum class Space : std::uint8_t { generic, param, constant, shared, global, local };

// `.f32`, `.u8`, `.b64`, or `.pred`, whose kind is 'p'.
struct Scalar {
  char kind = 'b';
  int bits = 64;
};

// A register, a symbol or a number, with what is added to it: `%rd3+8`.
struct Word {
  std::string_view text;
  std::int64_t offset = 0;
  int operand = 0;  // which the words of `{%f1, %f2}` share
  bool is_address = false;
};

struct Instruction {
  std::string_view opcode;  // "ld.global.v2.f32"
  std::string_view guard;   // the predicate after `@`
  bool negated = false;
  std::vector<Word> words;
  std::vector<int> targets;  // of a branch, as positions in the body
  int scope = 0;             // the braces that it stands in
  int location = -1;

  [[nodiscard]] std::string_view name() const { return opcode.substr(0, opcode.find('.')); }
  [[nodiscard]] bool has(std::string_view suffix) const;
  [[nodiscard]] Space space() const;
  // The first and the last type in the opcode, which differ in a conversion.
  [[nodiscard]] std::array<Scalar, 2> types() const;
};

struct Variable {
  std::string_view name;
  Space space = Space::global;
  std::int64_t bytes = 0;  // 0 for `name[]`
  bool is_extern = false;
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::map<std::string_view, Variable> variables;
  std::vector<Instruction> body;
  std::array<int, 3> required_block{};  // zeros unless the kernel demands one
  int most_threads = 0;                 // likewise
  int location = -1;
};

struct Location {
  int file = 0;
  int line = 0;
  int caller = -1;  // the location at which this one was inlined
};

struct Module {
  std::shared_ptr<const SourceFile> source;
  std::string_view target;  // "sm_90"
  bool is_debug = false;
  std::map<std::string_view, Variable> variables;
  std::vector<Function> functions;  // those with a body
  std::vector<Location> locations;
  std::map<int, std::string_view> files;
};

// Throws an error with the line and the cause, unless the text is PTX.
[[nodiscard]] Module parse(std::shared_ptr<const SourceFile> source);

// An integer, or the bits of a float such as `0f3F800000`.
[[nodiscard]] std::optional<std::int64_t> number_in(std::string_view word);
[[nodiscard]] std::optional<Scalar> scalar_named(std::string_view word);
[[nodiscard]] Space space_named(std::string_view word);

}  // namespace perch::ptx
