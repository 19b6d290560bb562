#include "backends/cuda/codegen/element/statements.h"

#include <cmath>
#include <vector>

namespace perch::cuda {
namespace {

template <class Float>
std::string float_literal(Float value, std::string_view suffix) {
  std::string text = fmt::format("{}", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  text += suffix;
  return std::signbit(value) ? fmt::format("({})", text) : text;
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
  const auto short_name = [](Type type) { return type == Type::f16 ? "half" : "bfloat"; };
  if (is_only_stored(from))
    return cast_text(fmt::format("perch_from_{}({})", short_name(from), value), Type::f32, to);
  if (is_only_stored(to)) {
    return fmt::format("perch_to_{}({})", short_name(to),
                       is_float(from) ? value : fmt::format("f64({})", value));
  }
  if (to == Type::boolean) return fmt::format("{} != 0", value);
  if (is_float(from) && is_integer(to)) return fmt::format("perch_to_integer<{}>({})", to, value);
  return from == to ? value : fmt::format("{}({})", to, value);
}

std::string operation_text(const Program& program, const Instruction& step) {
  std::vector<std::string> args;
  for (const Register arg : step.args) {
    if (arg != no_register) args.push_back(value_text(program, arg));
  }
  if (const std::string_view symbol = operator_symbol(step.prim, step.type); !symbol.empty()) {
    return fmt::format("{} {} {}", args[0], symbol, args[1]);
  }
  const std::string list = fmt::format("({})", join(args, ", "));
  switch (step.prim) {
    case Prim::select: return fmt::format("{} ? {} : {}", args[0], args[1], args[2]);
    case Prim::cast: return cast_text(args[0], program[step.args[0]].type, step.type);
    case Prim::bitcast: return fmt::format("perch_bits_as<{}>{}", step.type, list);
    case Prim::bit_not: return (step.type == Type::boolean ? "!" : "~") + args[0];
    default: break;
  }
  if (!is_float(step.type) || step.prim == Prim::floor_div || step.prim == Prim::mod ||
      step.prim == Prim::min || step.prim == Prim::max) {
    return fmt::format("perch_{}{}", name_of(step.prim), list);
  }
  if (step.prim == Prim::neg) return "-" + args[0];
  return fmt::format("{}{}{}", step.prim == Prim::abs ? "fabs" : name_of(step.prim),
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

std::string comment_name(std::string_view name) {
  std::string text = identifier(name);
  text.pop_back();
  return text;
}

std::string stored_type(Type type) {
  return std::string(name_of(type == Type::boolean ? Type::u8 : type));
}

std::string literal(Type type, Word bits) {
  if (type == Type::boolean) return bits != 0 ? "true" : "false";
  if (type == Type::f32 && std::isfinite(from_word<float>(bits)))
    return float_literal(from_word<float>(bits), "f");
  if (type == Type::f64 && std::isfinite(from_word<double>(bits)))
    return float_literal(from_word<double>(bits), "");
  if (type == Type::f32) return fmt::format("perch_bits_as<f32>({}U)", bits);
  if (type == Type::f64) return fmt::format("perch_bits_as<f64>({}ULL)", bits);
  if (is_signed_integer(type)) {
    const auto value = from_word<std::int64_t>(convert(bits, type, Type::i64));
    if (type == Type::i32 && value >= 0) return fmt::format("{}", value);
    if (value != lowest_of(Type::i64)) return fmt::format("{}({})", type, value);
  }
  return fmt::format("{}({}{})", type, bits, bits > 0xFFFF ? "ULL" : "");
}

std::string value_text(const Program& program, Register value) {
  const Instruction& step = program[value];
  return step.prim == Prim::constant ? literal(step.type, step.immediate)
                                     : fmt::format("v{}", value);
}

bool is_inline(const Program& program, Register value) {
  const Prim prim = program[value].prim;
  return prim == Prim::constant || prim == Prim::argument || prim == Prim::any_index ||
         is_all_of_table(program, value);
}

void open_loop(Writer& out, const Program& program, Register round, const Surroundings& around) {
  if (around.long_loops != nullptr) {
    const auto found = around.long_loops->find(round);
    out.line("#pragma unroll{}",
             found == around.long_loops->end() ? "" : fmt::format(" {}", found->second));
  }
  out.open("for (i32 v{0} = 0; v{0} < {1}; ++v{0})", round,
           value_text(program, program[round].args[0]));
}

void write_statement(Writer& out, const Program& program, Register at, const Surroundings& around) {
  const Instruction& step = program[at];
  const auto arg = [&](int position) { return value_text(program, step.args[position]); };
  const auto define = [&](const std::string& value) {
    out.line("const {} v{} = {};", step.type, at, value);
  };
  if (is_inline(program, at)) return;
  switch (step.prim) {
    case Prim::call: return define(around.leaf(step));
    case Prim::loop_round:
    case Prim::loop_end: return;
    case Prim::loop_state: return out.line("{} v{} = {};", step.type, at, arg(0));
    case Prim::loop_exit: return out.line("if ({}) break;", arg(0));
    case Prim::loop_next: return define(arg(1));
    case Prim::loop_result: return define(arg(0));
    case Prim::div:
      if (!around.shared_values.empty() && around.shared_values[step.args[1]]) {
        return define(fmt::format("perch_divide_by_shared({}, {})", arg(0), arg(1)));
      }
      [[fallthrough]];
    default:
      return define(is_elementwise(step.prim) ? operation_text(program, step) : around.leaf(step));
  }
}

void write_statements(Writer& out, const Program& program, const Surroundings& around) {
  for (Register at{}; at < std::ssize(program); ++at) {
    const Instruction& step = program[at];
    if (const std::string comment = around.heading ? around.heading(at) : ""; !comment.empty())
      out.line("// {}", comment);
    if (step.prim == Prim::loop_end) {
      for (Register next{at - 1}; program[next].prim == Prim::loop_next; --next) {
        out.line("v{} = v{};", program[next].args[0], next);
      }
      out.close();
    }
    write_statement(out, program, at, around);
    if (step.prim == Prim::loop_round) open_loop(out, program, at, around);
  }
}

}  // namespace perch::cuda
