#include "io/pipeline/pipeline_ops.h"

#include <algorithm>
#include <set>
#include <utility>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/graph/graph_check.h"
#include "core/graph/op_binding.h"
#include "core/graph/op_hiding.h"
#include "core/graph/op_loop.h"
#include "core/graph/op_nodes.h"
#include "core/language/syntax_formula.h"
#include "core/language/syntax_walk.h"
#include "io/pipeline/pipeline_keys.h"

namespace perch {
namespace {

class OpSectionReader {
 public:
  OpSectionReader(const TomlValue& section, const TableSources& sources, Graph& graph)
      : section_(section), sources_(sources), graph_(graph) {}

  Op read() {
    allow_keys(section_, pipeline_keys::op);
    op_.name = section_.key;
    op_.group = "Defined in pipelines";
    if (const TomlValue* doc = section_.find("doc")) op_.doc = doc->as_text();
    read_role("inputs", OpParameter::Role::input);
    read_role("tables", OpParameter::Role::table);
    read_role("uniforms", OpParameter::Role::uniform);
    check_declaration(op_, section_.key_span);
    if (const TomlValue* nodes = section_.find("nodes")) op_.nodes = read_named_formulas(*nodes);
    order_nodes(op_);
    if (const TomlValue* loop = section_.find("loop")) op_.loop = read_loop(*loop);
    order_loop(op_);
    op_.formula = read_result();
    return std::move(op_);
  }

 private:
  static std::vector<Node> read_named_formulas(const TomlValue& table) {
    std::vector<Node> nodes;
    for (const TomlValue& entry : table.as_table()) {
      check_name(entry.key, entry.key_span);
      nodes.push_back({entry.key, read_formula(entry), entry.key_span});
    }
    return nodes;
  }

  static OpLoop read_loop(const TomlValue& table) {
    allow_keys(table, pipeline_keys::loop);
    OpLoop loop{.start = read_named_formulas(table.at("start")),
                .next = read_named_formulas(table.at("next")),
                .span = table.key_span};
    if (const TomlValue* rounds = table.find("rounds")) loop.rounds = read_formula(*rounds);
    if (const TomlValue* until = table.find("until")) loop.until = read_formula(*until);
    if (const TomlValue* along = table.find("along")) loop.along = read_formula(*along);
    return loop;
  }

  [[nodiscard]] SyntaxPtr read_result() const {
    const TomlValue* outputs = section_.find("outputs");
    if (outputs == nullptr) return parse_expression(section_.at("body").as_placed_text());
    if (section_.find("body") != nullptr) {
      fail(outputs->key_span,
           fmt::format("op {}{}", quote(op_.name), R"( has both "body" and "outputs")"),
           "a body gives one result, and outputs give several with names.");
    }
    if (outputs->as_table().empty())
      fail(outputs->key_span, fmt::format("op {} has no outputs", quote(op_.name)));
    return results_formula(read_named_formulas(*outputs), outputs->key_span);
  }

  void read_role(std::string_view key, OpParameter::Role role) {
    const TomlValue* declared = section_.find(key);
    if (declared == nullptr) return;
    if (declared->kind != TomlValue::Kind::table) {
      for (const TomlValue& name : one_or_many(*declared)) {
        op_.parameters.push_back({name.as_text(), role});
      }
      return;
    }
    // Were these taken by position, sorting the file's keys would change its results.
    if (declared->items.size() > 1) {
      op_.positional = std::min(op_.positional, op_.parameters.size());
    }
    for (const TomlValue& entry : declared->items) {
      OpParameter parameter = with_declared_keys(entry, {entry.key, role});
      if (role == OpParameter::Role::input) {
        read_op_input(entry, parameter);
      } else if (role == OpParameter::Role::table) {
        read_op_table(entry, parameter);
      } else {
        read_op_uniform(entry, parameter);
      }
      op_.parameters.push_back(std::move(parameter));
    }
  }

  static void read_op_input(const TomlValue& entry, OpParameter& parameter) {
    if (entry.kind == TomlValue::Kind::table) return allow_keys(entry, pipeline_keys::op_input);
    parameter.type = read_input(entry, {}).type;
  }

  static void read_op_uniform(const TomlValue& entry, OpParameter& parameter) {
    const TomlValue* value = &entry;
    if (entry.kind == TomlValue::Kind::table) {
      allow_keys(entry, pipeline_keys::op_uniform);
      value = entry.find("value");
    }
    if (value == nullptr) return;
    static_cast<void>(read_uniform(entry, parameter));  // checks the default
    parameter.default_value = literal_text(*read_formula(*value));
  }

  void read_op_table(const TomlValue& entry, OpParameter& parameter) {
    if (entry.kind == TomlValue::Kind::table && !entry.find("file") && !entry.find("values") &&
        !entry.find("expr")) {
      return allow_keys(entry, pipeline_keys::op_table);
    }
    const OpParameter own{.name = fmt::format("ops.{}.{}", op_.name, parameter.name)};
    read_table_entry(entry, own, sources_, graph_.parameters);
    parameter.default_value = fmt::format("`{}`", own.name);
    const SyntaxPtr& formula = graph_.parameters.back().formula;
    if (!formula) return;
    walk_tree(*formula, [&](const Syntax& syntax) {
      if (syntax.kind != Syntax::Kind::name || syntax.text == "i" ||
          builtin_constant(syntax.text)) {
        return;
      }
      fail(syntax.span, fmt::format("unknown name {}", quote(syntax.text)),
           "an op's own table sees only i. Use its uniforms in the body.");
    });
  }

  const TomlValue& section_;
  const TableSources& sources_;
  Graph& graph_;
  Op op_;
};

class OpFileReader {
 public:
  OpFileReader(Graph& graph, const TomlSize& size) : graph_(graph), size_(size) {}

  void read(const TomlValue& root, const TableSources& sources) {
    const TomlValue* header = root.find("pipeline");
    for (const TomlValue* list :
         {root.find("include"), header ? header->find("include") : nullptr}) {
      if (list == nullptr) continue;
      for (const TomlValue& name : one_or_many(*list)) include(name, sources);
    }
    const TomlValue* sections = root.find("ops");
    if (sections == nullptr) return;
    for (const TomlValue& section : sections->as_table()) {
      add(OpSectionReader(section, sources, graph_).read(), section.key_span);
    }
  }

 private:
  void add(Op op, const Span& span) {
    if (const Op* taken = graph_.ops->find(op.name); taken != nullptr && !can_be_hidden(*taken)) {
      const Error::Place place = place_of(taken->formula ? taken->formula->span : Span{});
      fail(span,
           fmt::format("there is already an op named {}{}", quote(op.name),
                       place.file.empty() ? "" : fmt::format(", at {}:{}", place.file, place.line)),
           "give this one another name.");
    }
    // The caller's registry is shared, so the file's ops go into a copy.
    if (!own_) graph_.ops = own_ = std::make_shared<Registry>(*graph_.ops);
    own_->add(std::move(op));
  }

  void include(const TomlValue& name, const TableSources& sources) {
    const std::filesystem::path path = sources.folder / name.as_text();
    std::error_code missing;
    const std::string identity = std::filesystem::canonical(path, missing).string();
    if (!missing && !std::filesystem::is_regular_file(path, missing)) {
      fail(name.span, fmt::format("{} is not a file", quote(path.string())));
    }
    if (open_.contains(identity)) {
      fail(name.span, fmt::format("{} includes itself, in a cycle", quote(name.text)));
    }
    if (!seen_.insert(identity).second) return;
    if (seen_.size() > limits::includes) {
      fail(name.span, fmt::format("a pipeline can include at most {} files", limits::includes));
    }
    TomlValue root;
    try {
      root = parse_toml(read_toml_text(path), path.string(), size_);
    } catch (const Error& error) {
      rethrow_named_file(name.span, error);
    }
    open_.insert(identity);
    graph_.files.push_back(identity);
    check_pipeline_format(root);
    read(root, {path.parent_path(), sources.overrides, sources.warn});
    open_.erase(identity);
    check_included_keys(root);
  }

  static void check_included_keys(const TomlValue& root) {
    for (const std::string_view key : {"inputs", "uniforms", "tables", "nodes"}) {
      if (const TomlValue* section = root.find(key)) {
        fail(section->key_span, fmt::format("an included file cannot have [{}]", key),
             "it shares only ops. An op can have uniforms and tables of its own.");
      }
    }
    allow_keys(root, pipeline_keys::included_root);
    if (const TomlValue* header = root.find("pipeline")) {
      allow_keys(*header, pipeline_keys::included_header);
    }
  }

  Graph& graph_;
  TomlSize size_;
  std::shared_ptr<Registry> own_;
  std::set<std::string> seen_;
  std::set<std::string> open_;
};

}  // namespace

void check_pipeline_format(const TomlValue& root) {
  const TomlValue* header = root.find("pipeline");
  const TomlValue* format = header != nullptr ? header->find("format") : nullptr;
  if (format == nullptr || format->as_integer() == pipeline_format) return;
  fail(format->span,
       fmt::format("this file has format {}{}{}", format->integer,
                   ", but Perch " PERCH_VERSION " reads format ", pipeline_format),
       format->integer > pipeline_format
           ? "it was written for a later version of Perch; upgrade to run it."
           : "");
}

void read_pipeline_ops(const TomlValue& root, const TomlSize& size, const TableSources& sources,
                       Graph& graph) {
  OpFileReader(graph, size).read(root, sources);
}

}  // namespace perch
