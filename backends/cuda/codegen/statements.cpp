#include "backends/cuda/codegen/statements.h"

#include <charconv>
#include <cmath>
#include <vector>

namespace perch::cuda {
namespace {

template <class Float>
std::string float_literal(Float value, std::string_view suffix) {
  char digits[32];
  std::string text(digits, std::to_chars(std::begin(digits), std::end(digits), value).ptr);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return std::signbit(value) ? cat("(", text, suffix, ")") : cat(text, suffix);
}

std::string_view operator_symbol(Prim prim, Type type) {
  switch (prim) {
    case Prim::add: return is_float(type) ? "+" : "";
    case Prim::sub: return is_float(type) ? "-" : "";
    case Prim::mul: return is_float(type) ? "*" : "";
    case Prim::div: return "/";
    case Prim::bit_and: return "&";
    case Prim::bit_or: return "|";
    case Prim::bit_xor: return "^";
    case Prim::eq: return "==";
    case Prim::ne: return "!=";
    case Prim::lt: return "<";
    case Prim::le: return "<=";
    default: return "";
  }
}

std::string cast_text(const std::string& value, Type from, Type to) {
  if (from == Type::f16) return cast_text(cat("perch_from_half(", value, ")"), Type::f32, to);
  if (to == Type::f16)
    return cat("perch_to_half(", is_float(from) ? value : cat("f64(", value, ")"), ")");
  if (to == Type::boolean) return cat(value, " != 0");
  if (is_float(from) && is_integer(to)) return cat("perch_to_integer<", to, ">(", value, ")");
  return from == to ? value : cat(to, "(", value, ")");
}

std::string operation_text(const Program& program, const Instruction& step) {
  std::vector<std::string> args;
  for (const Register arg : step.args) {
    if (arg != no_register) args.push_back(value_text(program, arg));
  }
  if (const std::string_view symbol = operator_symbol(step.prim, step.type); !symbol.empty()) {
    return cat(args[0], " ", symbol, " ", args[1]);
  }
  const std::string list = cat("(", join(args, ", "), ")");
  switch (step.prim) {
    case Prim::select: return cat(args[0], " ? ", args[1], " : ", args[2]);
    case Prim::cast: return cast_text(args[0], program[step.args[0]].type, step.type);
    case Prim::bitcast: return cat("perch_bits_as<", step.type, ">", list);
    case Prim::bit_not: return cat(step.type == Type::boolean ? "!" : "~", args[0]);
    default: break;
  }
  if (!is_float(step.type) || step.prim == Prim::floor_div || step.prim == Prim::mod ||
      step.prim == Prim::min || step.prim == Prim::max) {
    return cat("perch_", name_of(step.prim), list);
  }
  if (step.prim == Prim::neg) return "-" + args[0];
  return cat(step.prim == Prim::abs ? "fabs" : name_of(step.prim),
             step.type == Type::f32 ? "f" : "", list);
}

}  // namespace

std::string identifier(std::string_view name) {
  constexpr std::size_t longest = 48;
  std::string text;
  for (const char letter : name.substr(0, longest)) {
    const bool is_digit = letter >= '0' && letter <= '9';
    if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit) {
      if (text.empty() && is_digit) text = "n";
      text += letter;
    } else if (!text.empty() && text.back() != '_') {
      text += '_';
    }
  }
  if (text.empty()) text = "value";
  return text.back() == '_' ? text : text + '_';
}

std::string stored_type(Type type) { return cat(type == Type::boolean ? Type::u8 : type); }

std::string literal(Type type, Word bits) {
  if (type == Type::boolean) return bits != 0 ? "true" : "false";
  if (type == Type::f32 && std::isfinite(from_word<float>(bits)))
    return float_literal(from_word<float>(bits), "f");
  if (type == Type::f64 && std::isfinite(from_word<double>(bits)))
    return float_literal(from_word<double>(bits), "");
  if (type == Type::f32) return cat("perch_bits_as<f32>(", bits, "U)");
  if (type == Type::f64) return cat("perch_bits_as<f64>(", bits, "ULL)");
  if (is_signed_integer(type)) {
    const auto value = from_word<std::int64_t>(convert(bits, type, Type::i64));
    if (type == Type::i32 && value >= 0) return cat(value);
    if (value != lowest_of(Type::i64)) return cat(type, "(", value, ")");
  }
  return cat(type, "(", bits, bits > 0xFFFF ? "ULL)" : ")");
}

std::string value_text(const Program& program, Register value) {
  const Instruction& step = program[value];
  return step.prim == Prim::constant ? literal(step.type, step.immediate) : cat("v", value);
}

bool is_long_loop(const Instruction& step) {
  constexpr Word longest_unrolled_loop = 32;
  return step.prim == Prim::fold_state && step.immediate > longest_unrolled_loop;
}

void open_loop(Writer& out, const Program& program, Register state) {
  out.line(is_long_loop(program[state]) ? "#pragma unroll 16" : "#pragma unroll");
  out.open("for (i32 v", state + 1, " = 0; v", state + 1, " < ", program[state].immediate, "; ++v",
           state + 1, ")");
}

void write_statement(Writer& out, const Program& program, Register at, const LeafText& leaf) {
  const Instruction& step = program[at];
  if (step.prim == Prim::constant || step.prim == Prim::fold_index) return;
  const bool copies = step.prim == Prim::fold_state || step.prim == Prim::fold;
  out.line(step.prim == Prim::fold_state ? "" : "const ", step.type, " v", at, " = ",
           copies                      ? value_text(program, step.args[0])
           : is_elementwise(step.prim) ? operation_text(program, step)
                                       : leaf(step),
           ";");
}

void write_statements(Writer& out, const Program& program, const LeafText& leaf,
                      const std::function<std::string(Register)>& heading) {
  for (Register at = 0; at < static_cast<Register>(program.size()); ++at) {
    const Instruction& step = program[at];
    if (const std::string comment = heading ? heading(at) : ""; !comment.empty())
      out.line("// ", comment);
    if (step.prim == Prim::fold) {
      out.line("v", step.args[0], " = ", value_text(program, step.args[1]), ";");
      out.close();
    }
    write_statement(out, program, at, leaf);
    if (step.prim == Prim::fold_state) open_loop(out, program, at);
  }
}

}  // namespace perch::cuda
