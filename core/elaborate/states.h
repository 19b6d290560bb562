#pragma once
#include <string>
#include <vector>

#include "core/ir/typed_graph.h"

namespace perch {

// What a pipeline keeps from one run to the next. To the planner these are ports like any others,
// which follow the graph's own: a bool input that is false in the first run, an input for each
// state, and an output for each. Their shapes are formulas of those of the graph's inputs.
class States {
 public:
  States(ExprPool& pool, std::size_t own_inputs) : pool_(pool), own_inputs_(own_inputs) {}

  // While it is off, each state is its start.
  void set_on(bool is_on) { is_on_ = is_on; }
  [[nodiscard]] bool is_on() const { return is_on_; }

  // Names the node whose calls come next.
  void enter(std::string_view node, const Span& span);
  // The value of that node, if it is a state.
  [[nodiscard]] Expr recall(const Expr& start) { return add(node_, start); }
  // The history of one of its calls.
  [[nodiscard]] Expr recall_history(const Expr& start);
  void keep(const Expr& recalled, const Expr& next);

  [[nodiscard]] std::size_t count() const { return states_.size(); }
  // Forgets all but the first so many.
  void rewind(std::size_t count) { states_.resize(count); }

  // Call it once `typed` has the graph's own ports.
  void add_ports(TypedGraph& typed) const;

 private:
  struct State {
    std::string name;
    Span span;
    Expr held;
    Expr recalled;
    Expr next;
  };

  [[nodiscard]] Expr started() const { return input(pool_, own_inputs_, Type::boolean, {}); }
  [[nodiscard]] Expr add(std::string name, const Expr& start);

  ExprPool& pool_;
  std::size_t own_inputs_;
  bool is_on_ = false;
  std::string node_;
  Span span_;
  int histories_ = 0;  // of that node
  std::vector<State> states_;
};

// The least type and shape that hold every value that a state takes.
struct StateForm {
  // Grows to hold `value`, and says whether it had to.
  bool widen(const Expr& value);
  // `value`, which it holds, in this type and shape.
  [[nodiscard]] Expr fit(const Expr& value) const;

  Expr typed_as;  // unset until it holds a value
  Shape shape;
};

}  // namespace perch
