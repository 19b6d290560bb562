#pragma once
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/graph/graph.h"

namespace perch {

// Something that a graph names.
struct Definition {
  enum class Kind : std::uint8_t { input, parameter, node };

  Kind kind;
  std::size_t index;  // among the graph's inputs, parameters or nodes
  std::string_view name;
  const Span* span;
  const Syntax* formula;
  std::vector<std::size_t> uses{};        // the definitions that the formula names
  std::vector<std::size_t> companions{};  // of a table
  bool live = false;                      // whether an output depends on it, in any run
  const Syntax* next = nullptr;           // of a node that is a state
  std::vector<std::size_t> next_uses{};
};

// A graph's names, and the order in which they can be worked out. It refers to the graph.
class GraphIndex {
 public:
  // Throws for a name that is repeated or unknown, and for a cycle.
  explicit GraphIndex(const Graph& graph);

  // Inputs, then parameters, then nodes.
  [[nodiscard]] const std::vector<Definition>& definitions() const { return definitions_; }
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  // Each definition after those that it uses, and the live ones before all others.
  [[nodiscard]] const std::vector<std::size_t>& order() const { return order_; }

 private:
  void define(Definition definition);
  [[nodiscard]] std::vector<std::size_t> uses_in(const Syntax& formula, bool is_table) const;
  [[noreturn]] void refuse_unknown(std::string_view name, const Span& span) const;
  void sort();

  const Graph& graph_;
  std::vector<Definition> definitions_;
  std::unordered_map<std::string_view, std::size_t> by_name_;
  std::vector<std::size_t> order_;
};

// Depth-first order without recursion, for things that use other things.
class DependencySort {
 public:
  using Uses = std::function<const std::vector<std::size_t>&(std::size_t)>;

  DependencySort(std::size_t count, Uses uses) : states_(count), uses_(std::move(uses)) {}

  // Adds `root` to the order, after all that it uses. On a cycle it stops, and returns the members.
  [[nodiscard]] std::vector<std::size_t> add(std::size_t root);
  [[nodiscard]] const std::vector<std::size_t>& order() const { return order_; }

 private:
  enum class State : std::uint8_t { unseen, open, done };

  std::vector<State> states_;
  Uses uses_;
  std::vector<std::size_t> order_;
};

// `"a" -> "b" -> "a"`, shortened in the middle if it is long.
[[nodiscard]] std::string cycle_text(const std::vector<std::string_view>& members);

// Throws at `span`, for values that depend on each other.
[[noreturn]] void refuse_cycle(const Span& span, const std::vector<std::string_view>& members);

}  // namespace perch
