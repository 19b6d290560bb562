#include "core/ir/analysis/check.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/ir/loop.h"
#include "core/ir/walk.h"

namespace perch {
namespace {

bool broadcasts_to(const Shape& shape, const Shape& full) {
  return shape.size() <= full.size() && std::equal(shape.rbegin(), shape.rend(), full.rbegin(),
                                                   [](const Size& own, const Size& all) {
                                                     return own.sample() == 1 ||
                                                            own.sample() == all.sample();
                                                   });
}

bool has_operand_types(const ExprPool& pool, const ExprNode& node) {
  const auto all_from = [&](std::size_t first, Type type) {
    return std::all_of(node.args.begin() + first, node.args.end(),
                       [&](ExprId arg) { return pool[arg].type == type; });
  };
  switch (kind_of(node.prim)) {
    case PrimKind::comparison:
      return node.type == Type::boolean && all_from(1, pool[node.args[0]].type);
    case PrimKind::choice:
      return pool[node.args[0]].type == Type::boolean && all_from(1, node.type);
    case PrimKind::native:
    case PrimKind::conversion: return true;
    case PrimKind::view:
      return pool[node.args[0]].type == node.type &&
             std::all_of(node.args.begin() + 1, node.args.end(),
                         [&](ExprId arg) { return is_integer(pool[arg].type); });
    default: return !is_elementwise(node.prim) || all_from(0, node.type);
  }
}

bool is_whole_loop(const ExprPool& pool, const LoopParts& loop) {
  return pool[loop.round].prim == Prim::loop_round &&
         std::ranges::equal(loop.states, loop.next, [&](ExprId state, ExprId next) {
           return pool[state].prim == Prim::loop_state && pool[state].args[1] == loop.round &&
                  pool[state].type == pool[next].type;
         });
}

// Empty if there is none.
std::string_view fault_of(const ExprPool& pool, ExprId id) {
  const ExprNode& node = pool[id];
  const bool selects = node.prim == Prim::view || node.prim == Prim::gather;
  const auto operands =
      selects ? 1 + std::ssize(pool[node.args[0]].shape) : info_of(node.prim).operands;
  if (operands != any_count && std::ssize(node.args) != operands)
    return "has the wrong count of operands";
  if (std::ranges::any_of(node.args, [&](ExprId arg) { return arg >= id; }))
    return "comes before an operand";
  if (!has_operand_types(pool, node)) return "has operands of the wrong types";
  if (is_whole_array_step(node.prim) && node.in_loop()) return "needs a whole array inside a loop";
  if (node.prim == Prim::loop_result && !is_whole_loop(pool, parts_of_loop(node)))
    return "is no whole loop";
  if (is_whole_array_step(node.prim) || node.prim == Prim::reshape) return {};
  const auto fits = [&](ExprId arg) { return broadcasts_to(pool[arg].shape, node.shape); };
  return std::all_of(node.args.begin() + (selects ? 1 : 0), node.args.end(), fits)
             ? ""
             : "has operands of other shapes";
}

}  // namespace

void check_expressions(const ExprPool& pool, const std::vector<ExprId>& roots) {
  const auto refuse = [&](ExprId id, std::string_view fault) {
    fail_machine(fmt::format("the IR is at fault: %{}, {}, {}", id, name_of(pool[id].prim), fault));
  };
  for (const ExprId id : reachable(pool, roots)) {
    if (const std::string_view fault = fault_of(pool, id); !fault.empty()) refuse(id, fault);
  }
  for (const ExprId id : roots) {
    if (pool[id].in_loop()) refuse(id, "is read outside its loop");
  }
}

void check_typed_graph(const TypedGraph& typed) {
  std::vector<ExprId> roots;
  roots.reserve(typed.outputs.size());
  for (const TypedOutput& output : typed.outputs) roots.push_back(output.expr.id());
  check_expressions(*typed.pool, roots);
}

}  // namespace perch
