#include "core/ir/analysis/listing.h"

#include "core/base/text.h"
#include "core/ir/loop.h"
#include "core/ir/native/native_op.h"
#include "core/ir/recurrence.h"
#include "core/ir/walk.h"
#include "core/ir/window.h"

namespace perch {
namespace {

std::string operand_text(const ExprPool& pool, ExprId id) {
  const ExprNode& node = pool[id];
  if (!node.is_size_formula()) return fmt::format("%{}", id);
  const std::string value =
      is_float(node.type)
          ? fmt::format("{}", from_word<double>(convert(node.sample, node.type, Type::f64)))
      : node.type == Type::u64
          ? fmt::format("{}", node.sample)
          : fmt::format("{}", from_word<std::int64_t>(convert(node.sample, node.type, Type::i64)));
  return node.prim == Prim::constant ? value : fmt::format("<{}>", value);
}

// What a node's immediate says.
std::string immediate_text(ExprPool& pool, const ExprNode& node) {
  switch (node.prim) {
    case Prim::iota:
    case Prim::coordinate: return fmt::format("axis {}", node.immediate);
    case Prim::window: {
      const Window window = parts_of_window(pool, node);
      return fmt::format("step {}, {}", window.step, name_of(window.border));
    }
    case Prim::loop_result: return parts_of_loop(node).filter.empty() ? "" : "filter";
    case Prim::recurrence: {
      const RecurrenceParts parts = parts_of_recurrence(node);
      return fmt::format("axis {}{}{}", parts.axis,
                         parts.segment > 0 ? fmt::format(", segments of {}", parts.segment) : "",
                         parts.only_ends ? ", ends" : "");
    }
    case Prim::call: return native_of(pool, node)->name;
    case Prim::callback:
      return fmt::format("{}, result {}", native_of(pool, node)->name,
                         parts_of_callback(node).result);
    case Prim::carried: return fmt::to_string(node.immediate);
    case Prim::bincount:
      return node.args.size() > 1 ? std::string(info_of(combiner_of(node)).name) : "";
    case Prim::reduce:
      return fmt::format("{} of axes {:#b}", info_of(reduction_of(node).statistic).name,
                         reduction_of(node).axes);
    default: return "";
  }
}

}  // namespace

std::string expression_listing(ExprPool& pool, const std::vector<ExprId>& roots,
                               const std::function<std::string(const ExprNode&)>& label) {
  std::string text;
  for (const ExprId id : reachable(pool, roots)) {
    const ExprNode& node = pool[id];
    if (node.is_size_formula()) {
      if (std::ranges::count(roots, id) > 0)
        text += fmt::format("  %{} = {}\n", id, operand_text(pool, id));
      continue;
    }
    std::string line = fmt::format("  %{} = {}", id, name_of(node.prim));
    if (const std::string name = label(node); !name.empty()) line += " " + name;
    for (const ExprId arg : node.args) line += " " + operand_text(pool, arg);
    if (const std::string more = immediate_text(pool, node); !more.empty())
      line += fmt::format(" ({})", more);
    text += fmt::format("{:<47} {}", line, node.type);
    text += node.shape.empty() ? "\n" : fmt::format("{}\n", sample_of(node.shape));
  }
  return text;
}

std::string graph_listing(const TypedGraph& typed) {
  std::vector<ExprId> roots;
  std::string results;
  for (const TypedOutput& output : typed.outputs) {
    roots.push_back(output.expr.id());
    results += fmt::format("  {} = %{}\n", quote(output.name), output.expr.id());
  }
  const auto label = [&](const ExprNode& node) {
    if (node.prim == Prim::input) return quote(typed.inputs[node.immediate].name);
    return node.prim == Prim::parameter ? quote(typed.parameters[node.immediate].name) : "";
  };
  return fmt::format("graph {}\n{}{}", quote(typed.name),
                     expression_listing(*typed.pool, roots, label), results);
}

}  // namespace perch
