#include "runtime/inspect/graph_bytes.h"

#include <algorithm>
#include <cstring>

#include "core/base/text.h"

namespace perch {
namespace {

// Writes or reads with the same code, so that the two cannot disagree. Structured bindings name
// every member: one that is added to a type stops this from compiling until it is handled.
class Archive {
 public:
  Archive() = default;
  explicit Archive(std::string_view bytes) : reading_(true), unread_(bytes) {}

  template <class... Fields>
  void operator()(Fields&... fields) {
    (visit(fields), ...);
  }
  [[nodiscard]] std::string written() && { return std::move(written_); }

 private:
  void require(std::size_t bytes) const {
    if (reading_ && bytes > unread_.size()) fail("the pickled pipeline is cut short");
  }

  void raw(void* data, std::size_t bytes) {
    require(bytes);
    if (bytes == 0) return;
    if (reading_) {
      std::memcpy(data, unread_.data(), bytes);
      unread_.remove_prefix(bytes);
    } else {
      written_.append(static_cast<const char*>(data), bytes);
    }
  }

  // Writes `value`, or returns what was written in its place.
  template <class T>
  T pass(T value) {
    visit(value);
    return value;
  }

  template <class Container>
  void resize(Container& container) {
    const std::size_t size = pass(container.size());
    require(size);
    container.resize(size);
  }

  template <class T>
  requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void visit(T& value) { raw(&value, sizeof value); }

  void visit(std::string& text) {
    resize(text);
    raw(text.data(), text.size());
  }

  template <class T>
  void visit(std::vector<T>& items) {
    resize(items);
    for (T& item : items) visit(item);
  }

  template <class T>
  void visit(std::optional<T>& value) {
    if (!pass(value.has_value())) return;
    if (!value) value.emplace();
    visit(*value);
  }

  void visit(Array& array) {
    if (!pass(static_cast<bool>(array))) return;
    const Type type = pass(array.type());
    const auto shape = pass(std::vector(array.shape().begin(), array.shape().end()));
    if (reading_) array = Array(type, Dims(shape));
    raw(array.view().data, array.size() * size_of(type));
  }

  // A file's text is stored where it first comes up.
  void visit(Span& span) {
    auto& [file, offset, length] = span;
    const std::size_t index =
        pass<std::size_t>(std::find(files_.begin(), files_.end(), file) - files_.begin());
    if (index == files_.size()) {
      SourceFile copy = file ? *file : SourceFile{};
      (*this)(copy.name, copy.text);
      files_.push_back(reading_ ? std::make_shared<const SourceFile>(std::move(copy)) : file);
    }
    file = files_.at(index);
    (*this)(offset, length);
  }

  // A long sum is a deep tree, so this keeps its own stack.
  void visit(SyntaxPtr& root) {
    std::vector<SyntaxPtr*> pending = {&root};
    std::vector<SyntaxPtr> copies;
    while (!pending.empty()) {
      SyntaxPtr& link = *pending.back();
      pending.pop_back();
      if (!pass(link != nullptr)) continue;
      const SyntaxPtr& copy = copies.emplace_back(make_syntax(link ? *link : Syntax{}));
      auto& [kind, integer, real, text, items, keywords, keyword_spans, span] =
          const_cast<Syntax&>(*copy);
      (*this)(kind, integer, real, text, keywords, keyword_spans, span);
      resize(items);
      for (SyntaxPtr& item : items) pending.push_back(&item);
      link = copy;
    }
  }

  void visit(DeclaredAxis& axis) {
    auto& [extent, name] = axis;
    (*this)(extent, name);
  }

  void visit(Input& input) {
    auto& [name, type, shape, file, normalize, smooth, doc, span] = input;
    (*this)(name, type, shape, file, normalize, smooth, doc, span);
  }

  void visit(Parameter& parameter) {
    auto& [name, is_table, value, untyped, formula, size, type, changes, pin, lowest, highest, doc,
           span, file, is_f32_by_default, rounding] = parameter;
    (*this)(name, is_table, value, untyped, formula, size, type, changes, pin, lowest, highest, doc,
            span);
  }

  void visit(Node& node) {
    auto& [name, formula, span, next] = node;
    (*this)(name, formula, span, next);
  }

  void visit(Output& output) {
    auto& [name, span] = output;
    (*this)(name, span);
  }

  void visit(OpLoop& loop) {
    auto& [rounds, start, next, until, along, span] = loop;
    (*this)(rounds, start, next, until, along, span);
  }

  // Only built-in ops set the others.
  void visit(OpParameter& parameter) {
    auto& [name, role, doc, default_value, lowest, highest, type, keeps_integers, numpy_name,
           changes, shared_by] = parameter;
    (*this)(name, role, doc, default_value, lowest, highest, type, changes);
  }

  // An op from a file has a formula, and no compiled body.
  void visit(Op& op) {
    auto& [name, group, doc, parameters, body, accuracy, formula, positional, nodes, loop, native] =
        op;
    (*this)(name, group, doc, parameters, accuracy, formula, positional, nodes, loop);
  }

  // The paths that it and its tables were read from mean nothing in another process.
  void visit(Graph& graph) {
    auto& [name, description, fast_math, inputs, parameters, nodes, outputs, ops, files,
           runs_once] = graph;
    (*this)(name, description, fast_math, inputs, parameters, nodes, outputs);
  }

  bool reading_ = false;
  std::string_view unread_;
  std::string written_;
  std::vector<std::shared_ptr<const SourceFile>> files_ = {nullptr};
};

}  // namespace

std::string graph_to_bytes(Graph graph, const Registry& given) {
  std::vector<Op> own_ops;
  for (const auto& [name, op] : graph.ops->all()) {
    const Op* known = given.find(name);
    if (known == nullptr || known->formula != op.formula) own_ops.push_back(op);
  }
  std::string release = PERCH_VERSION;
  Archive archive;
  archive(release, graph, own_ops);
  return std::move(archive).written();
}

Graph graph_from_bytes(std::string_view bytes, const Registry& given) {
  Archive archive(bytes);
  std::string release;
  archive(release);
  if (release != PERCH_VERSION) {
    fail(fmt::format("the pipeline was pickled by Perch {}{}", quote(release),
                     ", and this is " PERCH_VERSION),
         "load it from its file again.");
  }
  Graph graph;
  std::vector<Op> own_ops;
  archive(graph, own_ops);
  auto ops = std::make_shared<Registry>(given);
  for (Op& op : own_ops) ops->add(std::move(op));
  graph.ops = std::move(ops);
  return graph;
}

}  // namespace perch
