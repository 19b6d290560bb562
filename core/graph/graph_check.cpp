#include "core/graph/graph_check.h"

#include <algorithm>
#include <set>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/graph/graph_index.h"
#include "core/graph/op_binding.h"
#include "core/graph/op_nodes.h"
#include "core/language/parse.h"
#include "core/language/syntax_walk.h"

namespace perch {
namespace {

// Each may take a pass over the nodes to find its type and shape.
constexpr std::size_t most_states = 256;

void check_call_count(std::int64_t calls, const Span& span) {
  if (calls > limits::op_calls) {
    fail(span, fmt::format("the pipeline comes to more than {} calls of ops", limits::op_calls));
  }
}

// Checks the calls of a graph, and how much work the ops written as formulas expand to.
class CallChecker {
 public:
  explicit CallChecker(const Registry& ops) : ops_(ops) {
    for (const auto& [name, op] : ops.all()) {
      if (!op.formula) continue;
      positions_.emplace(&op, bodies_.size());
      bodies_.push_back({.op = &op});
    }
    for (Body& body : bodies_) {
      try {
        check_names_in_body(*body.op);
        const std::vector<const Syntax*> formulas = formulas_of(*body.op);
        for (const Syntax* formula : formulas) read(*formula, body);
        body.calls += std::ssize(formulas) - 1;
      } catch (const Error& error) {
        if (!error.place().file.empty()) throw;
        fail(fmt::format("in op {}: {}", quote(body.op->name), error.message()), error.help());
      }
    }
    expand_in_order();
  }

  void check(const Syntax& formula) {
    Body body;
    read(formula, body);
    expand(body, formula.span);
    total_calls_ += body.calls;
    check_call_count(total_calls_, formula.span);
  }

 private:
  struct Body {
    const Op* op = nullptr;  // null for a node or a table
    std::vector<std::size_t> uses{};
    std::int64_t calls = 0;
    std::size_t depth = 0;
  };

  void read(const Syntax& formula, Body& body) const {
    walk_tree(formula, [&](const Syntax& syntax) {
      if (syntax.kind == Syntax::Kind::results) body.calls += std::ssize(syntax.items);
      if (syntax.kind != Syntax::Kind::call) return;
      ++body.calls;
      const auto called = positions_.find(bind_call(ops_, syntax).op);
      if (called != positions_.end()) body.uses.push_back(called->second);
    });
  }

  void expand_in_order() {
    DependencySort sorted(bodies_.size(), [&](std::size_t at) -> const std::vector<std::size_t>& {
      return bodies_[at].uses;
    });
    for (std::size_t at = 0; at < bodies_.size(); ++at) {
      const std::vector<std::size_t> cycle = sorted.add(at);
      if (cycle.empty()) continue;
      std::vector<std::string_view> names(cycle.size());
      std::transform(
          cycle.begin(), cycle.end(), names.begin(),
          [&](std::size_t member) -> std::string_view { return bodies_[member].op->name; });
      fail(bodies_[cycle[0]].op->formula->span,
           fmt::format("op {} calls itself, in the cycle {}", quote(names[0]), cycle_text(names)));
    }
    for (const std::size_t at : sorted.order()) expand(bodies_[at], bodies_[at].op->formula->span);
  }

  void expand(Body& body, const Span& span) const {
    for (const std::size_t used : body.uses) {
      body.calls += bodies_[used].calls;
      body.depth = std::max(body.depth, bodies_[used].depth + 1);
    }
    check_call_count(body.calls, span);
    if (body.depth > limits::op_depth) {
      fail(span, fmt::format("ops call each other more than {} deep", limits::op_depth));
    }
  }

  const Registry& ops_;
  std::vector<Body> bodies_;
  std::unordered_map<const Op*, std::size_t> positions_;
  std::int64_t total_calls_ = 0;
};

void check_table_uses(const GraphIndex& index) {
  for (const Definition& table : index.definitions()) {
    if (table.kind != Definition::Kind::parameter) continue;
    for (const std::size_t at : table.uses) {
      const Definition& used = index.definitions()[at];
      if (used.kind == Definition::Kind::parameter) continue;
      fail(table.formula->span,
           fmt::format("the table {} cannot use {}", quote(table.name), quote(used.name)),
           "a table's expression sees i, uniforms and other tables. Make it a node: a node's "
           "result can be looked up like any table.");
    }
  }
}

}  // namespace

void check_graph(const Graph& graph) {
  if (graph.inputs.size() + graph.parameters.size() + graph.nodes.size() > limits::names) {
    fail(graph.nodes.empty() ? Span{} : graph.nodes.back().span,
         fmt::format("the pipeline has more than {} inputs, uniforms, tables and nodes",
                     limits::names));
  }
  CallChecker calls(*graph.ops);
  for (const Parameter& parameter : graph.parameters) {
    if (parameter.formula) calls.check(*parameter.formula);
  }
  std::size_t states = 0;
  for (const Node& node : graph.nodes) {
    calls.check(*node.formula);
    if (!node.next) continue;
    calls.check(*node.next);
    if (++states > most_states) {
      fail(node.span, fmt::format("the pipeline has more than {} states", most_states));
    }
  }
  check_table_uses(GraphIndex(graph));
  if (graph.outputs.empty()) fail("the pipeline has no outputs");
  std::set<std::string_view> outputs;
  for (const Output& output : graph.outputs) {
    if (!outputs.insert(output.name).second) {
      fail(output.span, fmt::format("{} is an output twice", quote(output.name)));
    }
  }
}

void check_ops(const Registry& ops) { const CallChecker checked(ops); }

void check_name(std::string_view name, const Span& span) {
  if (name.empty()) fail(span, "a name cannot be empty");
  if (name.size() > limits::name_bytes) {
    fail(span, fmt::format("a name cannot be longer than {} bytes", limits::name_bytes));
  }
  if (name == "out") {
    fail(span, "the name \"out\" is reserved",
         "Python passes output arrays under it. Choose another, such as \"result\".");
  }
  if (name.find('.') != std::string_view::npos) {
    fail(span, fmt::format("the name {} has a dot, and such names are reserved", quote(name)),
         "node.uniform stands for a number that a node gives to its op.");
  }
  if (std::any_of(name.begin(), name.end(), [](unsigned char letter) {
        return letter < 0x20 || letter == 0x7F || letter == '`';
      })) {
    fail(span, fmt::format("the name {} holds a control character or a backquote", quote(name)));
  }
}

void check_declaration(const Op& op, const Span& span) {
  const auto check_word = [&](std::string_view name, std::string_view what) {
    if (is_identifier(name) && name.size() <= limits::name_bytes) return;
    fail(span, fmt::format("{} cannot be the name of {}", quote(name), what),
         "use letters, digits and \"_\", do not start with a digit, and avoid Python's keywords.");
  };
  check_word(op.name, "an op");
  if (op.parameters.size() > limits::op_parameters) {
    fail(span, fmt::format("an op cannot have more than {} parameters", limits::op_parameters));
  }
  std::set<std::string_view> names;
  for (const OpParameter& parameter : op.parameters) {
    check_word(parameter.name, "a parameter");
    if (parameter.name == "op") {
      fail(span, "a parameter cannot be named \"op\"", "in a node's table, that key names the op.");
    }
    if (!names.insert(parameter.name).second) {
      fail(span,
           fmt::format("op {} has two parameters named {}", quote(op.name), quote(parameter.name)));
    }
  }
}

}  // namespace perch
