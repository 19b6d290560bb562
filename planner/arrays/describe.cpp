#include "planner/arrays/describe.h"

#include <algorithm>
#include <numbers>

#include "core/base/text.h"
#include "planner/arrays/scalar_graph.h"

namespace perch::planner {
namespace {

constexpr int tightest = 9;
constexpr std::size_t longest_description = 100;

struct Infix {
  std::string_view symbol;
  int precedence = 0;
};

Infix infix_of(Prim prim) {
  switch (prim) {
    case Prim::eq: return {"==", 1};
    case Prim::ne: return {"!=", 1};
    case Prim::lt: return {"<", 1};
    case Prim::le: return {"<=", 1};
    case Prim::bit_or: return {"|", 2};
    case Prim::bit_xor: return {"^", 3};
    case Prim::bit_and: return {"&", 4};
    case Prim::shl: return {"<<", 5};
    case Prim::shr: return {">>", 5};
    case Prim::add: return {"+", 6};
    case Prim::sub: return {"-", 6};
    case Prim::mul: return {"*", 7};
    case Prim::div: return {"/", 7};
    case Prim::floor_div: return {"//", 7};
    case Prim::mod: return {"%", 7};
    default: return {};
  }
}

std::string function_name(const ExprNode& node) {
  constexpr std::string_view statistics[] = {"sum", "prod", "mean",   "var",   "std",
                                             "min", "max",  "argmin", "argmax"};
  switch (node.prim) {
    case Prim::select: return "where";
    case Prim::min: return "minimum";
    case Prim::max: return "maximum";
    case Prim::scan: return "cumsum";
    case Prim::reduce: return cat(statistics[static_cast<int>(reduction_of(node).statistic)]);
    default: return cat(name_of(node.prim));
  }
}

std::string constant_text(const ExprNode& node) {
  const auto value = from_word<double>(convert(node.immediate, node.type, Type::f64));
  if (node.type == Type::boolean) return value != 0 ? "True" : "False";
  if (node.type == Type::f32) return fmt::format("{}", static_cast<float>(value));
  return value == std::numbers::pi ? "pi" : fmt::format("{}", value);
}

std::string phrase(const Planning& planning, ExprId id, int context, int depth) {
  const ExprNode& node = planning.pool[id];
  switch (node.prim) {
    case Prim::constant: return constant_text(node);
    case Prim::parameter: return planning.typed.parameters[node.immediate].name;
    case Prim::input: return planning.typed.inputs[node.immediate].name;
    case Prim::extent:
      return cat(planning.plan.ports[port_of(node.immediate)].name, ".shape[",
                 axis_of(node.immediate), "]");
    case Prim::iota:
    case Prim::coordinate: return "i";
    case Prim::fold_index: return "k";
    case Prim::fold_state: return "state";
    default: break;
  }
  const std::string* loaded =
      node.prim == Prim::load ? &planning.plan.buffers[node.immediate].name : nullptr;
  if (loaded != nullptr &&
      (!planning.steady[node.immediate] || planning.shape_of(node.immediate).empty())) {
    return *loaded;
  }
  if (depth == 0) return "...";
  const auto operand = [&](std::size_t position, int precedence) {
    if (const auto table = planning.table_defined_by(node.args[position])) {
      return planning.typed.parameters[*table].name;
    }
    return phrase(planning, node.args[position], precedence, depth - 1);
  };
  if (loaded != nullptr) return cat(*loaded, "[", operand(0, 0), "]");
  if (node.prim == Prim::cast || node.prim == Prim::view || node.prim == Prim::reshape) {
    return operand(0, context);
  }
  if (node.prim == Prim::neg) return "-" + operand(0, tightest);
  if (node.prim == Prim::bit_not) return "~" + operand(0, tightest);
  if (const Infix infix = infix_of(node.prim); !infix.symbol.empty()) {
    const std::string text =
        cat(operand(0, infix.precedence), " ", infix.symbol, " ", operand(1, infix.precedence + 1));
    return infix.precedence < context ? cat("(", text, ")") : text;
  }
  std::vector<std::string> operands;
  for (std::size_t position = 0; position < node.args.size(); ++position) {
    operands.push_back(operand(position, 0));
  }
  if (node.prim == Prim::gather) {
    return cat(operands[0], "[", join(std::span(operands).subspan(1), ", "), "]");
  }
  return cat(function_name(node), "(", join(operands, ", "), ")");
}

// For work that is too long to print, or that is an op's inner workings: what goes into it.
std::string outline(const Planning& planning, ExprId id) {
  constexpr std::size_t most_named = 6;
  const ExprPool& pool = planning.pool;
  const IsLeaf is_data = [&](ExprId inner) {
    return pool[inner].prim == Prim::load && !planning.steady[pool[inner].immediate];
  };
  std::vector<std::string> names;
  for (const ExprId inner : reachable(pool, {id}, is_data)) {
    const Prim prim = pool[inner].prim;
    if (prim != Prim::load && prim != Prim::parameter && prim != Prim::input) continue;
    const std::string name = prim == Prim::load ? planning.plan.buffers[pool[inner].immediate].name
                                                : phrase(planning, inner, 0, 0);
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    if (names.size() == most_named) {
      names.emplace_back("more");
      break;
    }
    names.push_back(name);
  }
  const std::string owner = planning.owner_name(pool[id].owner);
  return cat(owner.empty() ? "a formula" : cat("the work of ", owner), " on ",
             names.empty() ? "constants" : join(names, ", "));
}

}  // namespace

std::string describe(const Planning& planning, ExprId id) {
  constexpr int deepest = 12;
  std::string best = phrase(planning, id, 0, 1);
  for (int depth = 2; depth <= deepest && best.find("...") != std::string::npos; ++depth) {
    std::string deeper = phrase(planning, id, 0, depth);
    if (deeper.size() > longest_description) break;
    best = std::move(deeper);
  }
  const auto has = [&](std::string_view text) { return best.find(text) != std::string::npos; };
  return has("...") || has("bitcast(") || has("fold(") ? outline(planning, id) : best;
}

}  // namespace perch::planner
