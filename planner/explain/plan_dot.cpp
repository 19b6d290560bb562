#include <map>

#include "core/base/text.h"
#include "planner/explain/explain.h"
#include "planner/explain/flow.h"
#include "planner/explain/wording.h"

namespace perch {
namespace {

// Graphviz also expands entities in a quoted label.
std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : explain::printable(text)) {
    if (letter == '"' || letter == '\\') escaped += '\\';
    escaped += letter;
    if (letter == '&') escaped += "amp;";
  }
  return escaped;
}

// The colours are those of page.css.
std::string dot_style(std::string_view kind) {
  if (kind == "kernel" || kind == "algorithm") return R"(fillcolor="#1f2937", fontcolor=white)";
  const std::map<std::string_view, std::string_view> fills = {
      {"host", "#e5e7eb"},     {"literal", "#fbcfe8"}, {"args", "#bfdbfe"},
      {"constant", "#fde68a"}, {"shared", "#bbf7d0"},  {"global", "#ddd6fe"}};
  const auto fill = fills.find(kind);
  return fill == fills.end() ? "style=solid" : fmt::format("fillcolor=\"{}\"", fill->second);
}

std::string dot_graph(const Plan& plan) {
  const explain::Flow flow = explain::flow_of(plan, explain::summarize(plan));
  std::string text = fmt::format(
      "digraph plan {{\n"
      "  label=\"{} on {}\";\n"
      "  labelloc=t;\n"
      "  rankdir=LR;\n"
      "  fontname=Helvetica;\n"
      "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica];\n",
      dot_escaped(plan.name), dot_escaped(plan.target.name));
  for (std::size_t index = 0; index < flow.nodes.size(); ++index) {
    const explain::Flow::Node& node = flow.nodes[index];
    text += fmt::format("  n{} [label=\"{}", index, dot_escaped(node.name));
    for (const std::string& line : node.lines) text += fmt::format("\\n{}", dot_escaped(line));
    text += fmt::format("\", {}];\n", dot_style(node.kind));
  }
  for (const auto& [from, to] : flow.edges) text += fmt::format("  n{} -> n{};\n", from, to);
  return text + "}\n";
}

}  // namespace

std::string plan_dot(std::span<const Plan> plans) {
  std::string text;
  for (const Plan& plan : plans) text += dot_graph(plan);
  return text;
}

}  // namespace perch
