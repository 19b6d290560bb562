#include "io/pipeline/pipeline_file.h"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/graph/graph_check.h"
#include "core/graph/op_binding.h"
#include "io/file/input_file.h"
#include "io/file/output_file.h"
#include "io/pipeline/pipeline_keys.h"
#include "io/pipeline/pipeline_ops.h"

namespace perch {
namespace {

class PipelineReader {
 public:
  PipelineReader(const TomlValue& root, const TableSources& sources, Graph& graph)
      : root_(root), sources_(sources), graph_(graph) {}

  void read(const TomlSize& size) {
    check_pipeline_format(root_);
    if (const TomlValue* stray = root_.find("outputs")) {
      fail(stray->key_span, "\"outputs\" belongs under [pipeline]", std::string(outputs_help));
    }
    allow_keys(root_, pipeline_keys::root);
    read_header();
    read_pipeline_ops(root_, size, sources_, graph_);
    for (const TomlValue& entry : section("inputs")) {
      graph_.inputs.push_back(read_input(entry, sources_.folder));
    }
    for (const TomlValue& entry : section("uniforms")) {
      graph_.parameters.push_back(read_uniform(entry, {entry.key}));
    }
    for (const TomlValue& entry : section("tables")) {
      read_table_entry(entry, {entry.key}, sources_, graph_.parameters);
    }
    for (const TomlValue& entry : section("state")) read_state(entry);
    for (const TomlValue& entry : section("nodes")) read_node(entry);
    if (graph_.outputs.empty()) {
      const TomlValue* header = root_.find("pipeline");
      fail(header != nullptr ? header->key_span : root_.span, "the pipeline has no outputs",
           std::string(outputs_help));
    }
    check_overrides();
    check_graph(graph_);
  }

 private:
  static constexpr std::string_view outputs_help =
      R"(write [pipeline], and below it outputs = ["name", ...].)";

  void read_header() {
    const TomlValue* header = root_.find("pipeline");
    if (header == nullptr) return;
    allow_keys(*header, pipeline_keys::header);
    if (const TomlValue* name = header->find("name")) graph_.name = name->as_text();
    if (const TomlValue* text = header->find("description")) graph_.description = text->as_text();
    if (const TomlValue* fast = header->find("fast_math")) graph_.fast_math = fast->as_boolean();
    if (const TomlValue* outputs = header->find("outputs")) {
      for (const TomlValue& name : one_or_many(*outputs)) {
        graph_.outputs.push_back({name.as_text(), name.as_placed_text().span});
      }
    }
  }

  std::span<const TomlValue> section(std::string_view name) {
    const TomlValue* found = root_.find(name);
    if (found == nullptr) return {};
    for (const TomlValue& entry : found->as_table()) {
      check_name(entry.key, entry.key_span);
      if (++names_ > limits::names) {
        fail(entry.key_span,
             fmt::format("the pipeline has more than {} inputs, uniforms, tables and nodes",
                         limits::names));
      }
    }
    return found->items;
  }

  void read_state(const TomlValue& entry) {
    if (entry.kind != TomlValue::Kind::table) {
      entry.refuse(R"(a table, such as { start = "0", next = "total + x" })");
    }
    allow_keys(entry, pipeline_keys::state);
    graph_.nodes.push_back({entry.key, read_formula(entry.at("start")), entry.key_span,
                            read_formula(entry.at("next"))});
  }

  void read_node(const TomlValue& entry) {
    SyntaxPtr formula =
        entry.kind == TomlValue::Kind::table ? read_call(entry) : read_formula(entry);
    graph_.nodes.push_back({entry.key, std::move(formula), entry.key_span});
  }

  SyntaxPtr read_call(const TomlValue& node) {
    const TomlValue* name = node.find("op");
    if (name == nullptr) {
      fail(node.key_span,
           fmt::format("node {} is a table, so it needs the key \"op\"", quote(node.key)),
           "write y = { op = \"sqrt\", x = \"a\" }, or an expression. Names with a dot are "
           "reserved.");
    }
    Syntax call{
        .kind = Syntax::Kind::call, .text = name->as_text(), .span = name->as_placed_text().span};
    const Op& op = op_named(*graph_.ops, call.text, call.span);
    for (const TomlValue& entry : node.items) {
      if (&entry == name) continue;
      call.items.push_back(read_argument(
          node, entry, op, op.parameters[parameter_named(op, entry.key, entry.key_span)]));
      call.keywords.push_back(entry.key);
      call.keyword_spans.push_back(entry.key_span);
    }
    return make_syntax(std::move(call));
  }

  SyntaxPtr read_argument(const TomlValue& node, const TomlValue& entry, const Op& op,
                          OpParameter parameter) {
    using Role = OpParameter::Role;
    if (parameter.role == Role::option && takes_text(parameter, entry)) {
      return make_syntax({.kind = Syntax::Kind::text, .text = entry.text, .span = entry.span});
    }
    const bool has_keys = entry.kind == TomlValue::Kind::table;
    if (parameter.role == Role::input || parameter.role == Role::option ||
        !(has_keys || holds_only_numbers(entry))) {
      return read_formula(entry);
    }
    parameter.name = fmt::format("{}.{}", node.key, entry.key);
    if (has_keys && parameter.role == Role::table) {
      read_table_entry(entry, parameter, sources_, graph_.parameters);
    } else {
      graph_.parameters.push_back(read_uniform(entry, parameter, is_real_uniform(op, parameter)));
    }
    return make_syntax({.kind = Syntax::Kind::name, .text = parameter.name, .span = entry.span});
  }

  // Whether method = "linear" means that word, rather than a uniform named `linear`.
  [[nodiscard]] bool takes_text(const OpParameter& option, const TomlValue& entry) const {
    if (entry.kind != TomlValue::Kind::text ||
        entry.text.find_first_of("'\"") != std::string::npos) {
      return false;
    }
    if (option.default_value.find_first_of("'\"") == 0) return true;
    if (option.name == "type") return true;
    const TomlValue* uniforms = root_.find("uniforms");
    return option.default_value.empty() && is_identifier(entry.text) &&
           !root_.at("nodes").find(entry.text) &&
           (uniforms == nullptr || uniforms->find(entry.text) == nullptr);
  }

  void check_overrides() const {
    if (sources_.overrides.empty()) return;
    std::vector<std::string> tables;
    for (const Parameter& parameter : graph_.parameters) {
      const bool is_companion = !tables.empty() && parameter.name.starts_with(tables.back() + ".");
      if (parameter.is_table && !is_companion) tables.push_back(parameter.name);
    }
    for (const auto& [name, file] : sources_.overrides) {
      if (std::find(tables.begin(), tables.end(), name) != tables.end()) continue;
      fail(fmt::format("the pipeline has no table named {}", quote(name)), suggest(name, tables));
    }
  }

  const TomlValue& root_;
  const TableSources& sources_;
  Graph& graph_;
  std::size_t names_ = 0;
};

}  // namespace

Graph parse_graph(std::string text, std::string name, const std::filesystem::path& folder,
                  std::shared_ptr<const Registry> ops, const TableFiles& overrides,
                  const std::function<void(const std::string&)>& warn) {
  Graph graph{.name = std::filesystem::path(name).stem().string(), .ops = std::move(ops)};
  TomlSize size;
  const TomlValue root = parse_toml(std::move(text), std::move(name), size);
  const TableSources sources{folder, overrides, warn};
  PipelineReader(root, sources, graph).read(size);
  return graph;
}

Graph load_graph(const std::filesystem::path& path, std::shared_ptr<const Registry> ops,
                 const TableFiles& overrides, const std::function<void(const std::string&)>& warn) {
  Graph graph = parse_graph(read_toml_text(path), path.string(), path.parent_path(), std::move(ops),
                            overrides, warn);
  if (!is_device_or_pipe(path)) graph.files.insert(graph.files.begin(), absolute_path(path));
  return graph;
}

}  // namespace perch
