#include "core/graph/op_loop.h"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/language/syntax_walk.h"

namespace perch {
namespace {

// Null if the formula has none of the names.
const Syntax* first_use(const Syntax& formula, const Names& names) {
  const Syntax* found = nullptr;
  walk_tree(formula, [&](const Syntax& syntax) {
    if (found == nullptr && syntax.kind == Syntax::Kind::name && names.contains(syntax.text)) {
      found = &syntax;
    }
  });
  return found;
}

void check_carried_names(const Op& op, const OpLoop& loop) {
  Names taken;
  const auto take = [&](std::string_view name, const Span& span) {
    if (name == round_name) {
      fail(span, fmt::format("in op {}, \"i\" is the round of the loop", quote(op.name)),
           "give this another name.");
    }
    if (!taken.insert(name).second) {
      fail(span, fmt::format("op {} already has the name {}", quote(op.name), quote(name)),
           "its parameters, nodes and carried values share one namespace.");
    }
  };
  for (const OpParameter& parameter : op.parameters) take(parameter.name, loop.span);
  for (const Node& node : op.nodes) take(node.name, node.span);
  for (const Node& value : loop.start) take(value.name, value.span);
}

std::vector<Node> next_in_order(const OpLoop& loop) {
  std::vector<std::string> carried;
  carried.reserve(loop.start.size());
  for (const Node& value : loop.start) carried.push_back(value.name);
  std::vector<Node> ordered(carried.size());
  for (const Node& value : loop.next) {
    const auto found = std::ranges::find(carried, value.name);
    if (found == carried.end()) {
      fail(value.span, fmt::format("{} has a next value, but no start", quote(value.name)),
           suggest(value.name, carried));
    }
    if (std::exchange(ordered[found - carried.begin()], value).formula) {
      fail(value.span, fmt::format("{} has two next values", quote(value.name)));
    }
  }
  for (std::size_t at = 0; at < ordered.size(); ++at) {
    if (ordered[at].formula) continue;
    fail(loop.start[at].span, fmt::format("{} has a start, but no next value", quote(carried[at])),
         "a value that stays the same belongs in the op's nodes.");
  }
  return ordered;
}

}  // namespace

void order_loop(Op& op) {
  if (!op.loop) return;
  OpLoop& loop = *op.loop;
  if (loop.along && (loop.rounds || loop.until)) {
    fail(loop.span,
         fmt::format(R"(the loop of op {} has both "along" and "{}")", quote(op.name),
                     loop.rounds ? "rounds" : "until"),
         "a loop along an axis has a round for each position. To hold a value, use where(...).");
  }
  if (!loop.rounds && !loop.along) {
    fail(loop.span, fmt::format("the loop of op {} needs \"rounds\" or \"along\"", quote(op.name)),
         "a loop ends at that count, even if it has an exit.");
  }
  if (loop.start.empty() || loop.start.size() > limits::loop_values) {
    fail(loop.span, fmt::format("the loop of op {} must start from 1 to {} values, not {}",
                                quote(op.name), limits::loop_values, loop.start.size()));
  }
  check_carried_names(op, loop);
  loop.next = next_in_order(loop);

  const Names changing = changing_names(op, loop);
  const auto check_early = [&](const Syntax& formula, const std::string& what, const char* help) {
    if (const Syntax* use = first_use(formula, changing)) {
      fail(use->span,
           fmt::format("{} cannot use {}, which changes from round to round", what,
                       quote(use->text)),
           help);
    }
  };
  if (loop.rounds) check_early(*loop.rounds, "\"rounds\"", "to end the loop early, use \"until\".");
  if (loop.along) {
    Names own = changing;
    for (const Node& node : op.nodes) own.insert(node.name);
    if (const Syntax* use = first_use(*loop.along, own)) {
      fail(use->span, fmt::format("\"along\" cannot use {}", quote(use->text)),
           "give a number, or one of the op's uniforms.");
    }
  }
  for (const Node& value : loop.start) {
    check_early(*value.formula, "the start of " + quote(value.name),
                "starts can share a formula through the op's nodes.");
  }
}

Names changing_names(const Op& op, const OpLoop& loop) {
  Names names{round_name};
  for (const Node& value : loop.start) names.insert(value.name);
  for (const Node& node : op.nodes) {
    if (first_use(*node.formula, names) != nullptr) names.insert(node.name);
  }
  return names;
}

Names names_behind(const Op& op, const std::vector<const Syntax*>& formulas) {
  Names names;
  const auto add = [&](const Syntax& syntax) {
    if (syntax.kind == Syntax::Kind::name) names.insert(syntax.text);
  };
  for (const Syntax* formula : formulas) walk_tree(*formula, add);
  for (auto node = op.nodes.rbegin(); node != op.nodes.rend(); ++node) {
    if (names.contains(node->name)) walk_tree(*node->formula, add);
  }
  return names;
}

}  // namespace perch
