#include "planner/arrays/describe.h"

#include <algorithm>
#include <numbers>

#include "core/base/text.h"
#include "core/ir/generated.h"
#include "core/ir/native/native_op.h"
#include "core/ir/walk.h"

namespace perch::planner {
namespace {

constexpr int tightest = 9;
constexpr std::size_t longest_description = 100;

// Of a binary operator, from the loosest; 0 for any other primitive.
int precedence_of(Prim prim) {
  if (is_comparison(prim)) return 1;
  switch (prim) {
    case Prim::bit_or: return 2;
    case Prim::bit_xor: return 3;
    case Prim::bit_and: return 4;
    case Prim::shl:
    case Prim::shr: return 5;
    case Prim::add:
    case Prim::sub: return 6;
    case Prim::mul:
    case Prim::div:
    case Prim::floor_div:
    case Prim::mod: return 7;
    default: return 0;
  }
}

std::string function_name(const ExprNode& node) {
  switch (node.prim) {
    case Prim::select: return "where";
    case Prim::min: return "minimum";
    case Prim::max: return "maximum";
    case Prim::scan: return fmt::format("cum{}", info_of(combiner_of(node)).name);
    case Prim::reduce: return std::string(info_of(reduction_of(node).statistic).name);
    default: return std::string(name_of(node.prim));
  }
}

std::string constant_text(const ExprNode& node) {
  const auto value = from_word<double>(convert(node.immediate, node.type, Type::f64));
  if (node.type == Type::boolean) return value != 0 ? "True" : "False";
  if (node.type == Type::f32) return fmt::format("{}", static_cast<float>(value));
  return value == std::numbers::pi ? "pi" : fmt::format("{}", value);
}

std::string phrase(const Problem& problem, const Storage& storage, ExprId id, int context,
                   int depth) {
  const ExprNode& node = problem.pool[id];
  switch (node.prim) {
    case Prim::constant: return constant_text(node);
    case Prim::parameter: return problem.typed.parameters[node.immediate].name;
    case Prim::input: return problem.typed.inputs[node.immediate].name;
    case Prim::extent:
      if (is_generated(node)) return fmt::to_string(node.sample);
      return fmt::format("{}.shape[{}]", storage.ports()[port_of(node.immediate)].name,
                         axis_of(node.immediate));
    case Prim::iota:
    case Prim::coordinate: return "i";
    case Prim::loop_round: return "k";
    case Prim::loop_state: return "state";
    case Prim::any_index: return ":";
    default: break;
  }
  const std::string* loaded = node.prim == Prim::load ? &storage[buffer_of(node)].name : nullptr;
  if (loaded != nullptr &&
      (!storage.is_steady(buffer_of(node)) || storage.shape_of(buffer_of(node)).empty())) {
    return *loaded;
  }
  const bool is_inner_working = node.prim == Prim::bitcast || node.prim == Prim::loop_result;
  if (depth == 0 || is_inner_working) return "...";
  const auto operand = [&](std::size_t position, int precedence) {
    if (const auto table = problem.table_defined_by(node.args[position])) {
      return problem.typed.parameters[*table].name;
    }
    return phrase(problem, storage, node.args[position], precedence, depth - 1);
  };
  if (loaded != nullptr) return fmt::format("{}[{}]", *loaded, operand(0, 0));
  if (node.prim == Prim::cast || node.prim == Prim::view || node.prim == Prim::reshape) {
    return operand(0, context);
  }
  if (node.prim == Prim::window) return fmt::format("i + {}", operand(1, tightest));
  const std::string_view symbol = info_of(node.prim).symbol;
  if (const int own = precedence_of(node.prim); own > 0) {
    const std::string text = fmt::format("{} {} {}", operand(0, own), symbol, operand(1, own + 1));
    return own < context ? fmt::format("({})", text) : text;
  }
  if (!symbol.empty()) return fmt::format("{}{}", symbol, operand(0, tightest));
  std::vector<std::string> operands;
  for (std::size_t position = 0; position < operands_read(node).size(); ++position) {
    operands.push_back(operand(position, 0));
  }
  if (node.prim == Prim::gather) {
    return fmt::format("{}[{}]", operands[0], join(std::span(operands).subspan(1), ", "));
  }
  const NativeOp* native = native_of(problem.pool, node);
  return fmt::format("{}({})", native != nullptr ? native->name : function_name(node),
                     join(operands, ", "));
}

// For work that is too long to print, or that is an op's inner workings: what goes into it.
std::string outline(const Problem& problem, const Storage& storage, ExprId id) {
  constexpr std::size_t most_named = 6;
  const ExprPool& pool = problem.pool;
  const IsLeaf is_data = [&](ExprId inner) {
    return pool[inner].prim == Prim::load && !storage.is_steady(buffer_of(pool[inner]));
  };
  std::vector<std::string> names;
  for (const ExprId inner : reachable(pool, {id}, is_data)) {
    const Prim prim = pool[inner].prim;
    if (prim != Prim::load && prim != Prim::parameter && prim != Prim::input) continue;
    const std::string name = prim == Prim::load ? storage[buffer_of(pool[inner])].name
                                                : phrase(problem, storage, inner, 0, 0);
    if (std::find(names.begin(), names.end(), name) != names.end()) continue;
    if (names.size() == most_named) {
      names.emplace_back("more");
      break;
    }
    names.push_back(name);
  }
  const std::string owner = problem.owner_name(pool[id].owner);
  return fmt::format("{} on {}", owner.empty() ? "a formula" : fmt::format("the work of {}", owner),
                     names.empty() ? "constants" : join(names, ", "));
}

}  // namespace

std::string describe(const Problem& problem, const Storage& storage, ExprId id) {
  constexpr int deepest = 12;
  std::string best = phrase(problem, storage, id, 0, 1);
  for (int depth = 2; depth <= deepest && best.find("...") != std::string::npos; ++depth) {
    std::string deeper = phrase(problem, storage, id, 0, depth);
    if (deeper.size() > longest_description) break;
    best = std::move(deeper);
  }
  return best.find("...") == std::string::npos ? best : outline(problem, storage, id);
}

}  // namespace perch::planner
