#include "core/ir/analysis/key_order.h"

#include <algorithm>
#include <set>
#include <vector>

#include "core/ir/analysis/footprint.h"

namespace perch {
namespace {

// Follows the keys to the groups that they make, and those to the outputs.
class KeyTracer {
 public:
  struct Trace {
    bool is_keys = false;
    bool uses_groups = false;
    std::set<std::size_t> axes_by_key;
  };

  KeyTracer(ExprPool& pool, ExprId keys) : pool_(pool), traces_(pool.count()) {
    traces_[keys].is_keys = true;
    for (ExprId id{keys + 1}; id < std::ssize(traces_); ++id) traces_[id] = traced(pool_[id]);
  }

  [[nodiscard]] const Trace& of(ExprId id) const { return traces_[id]; }

 private:
  [[nodiscard]] Trace traced(const ExprNode& node) const {
    if (node.prim == Prim::bincount && traces_[node.args[0]].is_keys) return {false, true, {0}};
    Trace own{.is_keys = keeps_keys(node)};
    for (std::size_t operand = 0; operand < node.args.size(); ++operand) {
      const Trace& from = traces_[node.args[operand]];
      own.uses_groups = own.uses_groups || from.uses_groups;
      for (const std::size_t axis : from.axes_by_key) {
        if (const auto kept = kept_as(node, operand, axis)) own.axes_by_key.insert(*kept);
      }
    }
    return own;
  }

  // Keys may be cast, masked, and spread over the further axes of their values.
  [[nodiscard]] bool keeps_keys(const ExprNode& node) const {
    const auto is_keys = [&](ExprId id) { return traces_[id].is_keys; };
    switch (node.prim) {
      case Prim::cast:
      case Prim::view:
      case Prim::compress: return is_keys(node.args[0]);
      case Prim::select: return std::ranges::any_of(node.args, is_keys);
      default:
        return is_elementwise(node.prim) && is_integer(node.type) && node.shape.size() > 1 &&
               std::ranges::any_of(node.args, is_keys);
    }
  }

  // The node's axis whose positions are those of the operand's.
  [[nodiscard]] std::optional<std::size_t> kept_as(const ExprNode& node, std::size_t operand,
                                                   std::size_t axis) const {
    const bool only_ends =
        node.prim == Prim::compress && from_word<Kept>(node.immediate) != Kept::any;
    const bool unflattens = node.prim == Prim::reshape && axis == 0 && node.shape.size() > 1;
    if (only_ends || unflattens || node.prim == Prim::scan) return axis;
    const std::optional<Reach> reach = footprint(pool_, node, operand)[axis];
    if (!reach || reach->step != 1 || !reach->low.is(0) || !reach->high.is(0)) return std::nullopt;
    return reach->axis;
  }

  ExprPool& pool_;
  std::vector<Trace> traces_;
};

bool has_rows_of_inputs(const Expr& array) {
  const Size& rows = array.shape()[0];
  return !rows.is_fixed() && !array.pool()[rows.id(array.pool())].late;
}

}  // namespace

std::map<std::string, KeyOrder> find_key_orders(const TypedGraph& typed, const std::string& input) {
  std::map<std::string, KeyOrder> orders;
  const auto keys = std::ranges::find(typed.inputs, input, &TypedInput::name);
  if (keys == typed.inputs.end()) return orders;
  const KeyTracer tracer(*typed.pool, keys->expr.id());
  for (const TypedOutput& output : typed.outputs) {
    const KeyTracer::Trace& trace = tracer.of(output.expr.id());
    if (trace.axes_by_key.contains(0)) {
      orders[output.name] = KeyOrder::by_key;
    } else if (trace.uses_groups && output.expr.rank() > 0 && !has_rows_of_inputs(output.expr)) {
      orders[output.name] = KeyOrder::rearranged;
    }
  }
  return orders;
}

}  // namespace perch
