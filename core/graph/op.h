#pragma once
#include <functional>
#include <initializer_list>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/placement.h"
#include "core/ir/expr.h"
#include "core/language/syntax.h"

namespace perch {

// What a call passes for one parameter of an op.
struct Argument {
  enum class Kind { none, ellipsis, expr, text, list, slice, results };

  Kind kind = Kind::none;
  Expr expr;
  std::string text;
  std::vector<Argument> items;     // of a list; a slice's start, stop and step; an op's results
  std::vector<std::string> names;  // of the results
  // What a table's file brings besides its entries: see `TableData`.
  std::map<std::string, Expr> companions;
  // Elaboration's own, and mostly unset. Both are f64.
  Expr estimate;  // of an untyped integer that may have wrapped: see untyped_integers.h
  Expr wide;      // an f32 before it was rounded: see wide_values.h
};

// What an op's body gives: one array, or several that a formula reads as `r.name`.
struct OpResults {
  OpResults(const Expr& only) : arrays{only} {}
  OpResults(std::initializer_list<std::pair<std::string, Expr>> named);

  std::vector<Expr> arrays;
  std::vector<std::string> names;  // none for one array
};

// A named step of a pipeline, or of an op's body.
struct Node {
  std::string name;
  SyntaxPtr formula;
  Span span;
  // Makes a pipeline's node a state: `formula` in the first run, and then the last run's `next`.
  SyntaxPtr next{};
};

// Rounds that each element goes through by itself, before an op's formula reads what they carry.
struct OpLoop {
  SyntaxPtr rounds;
  std::vector<Node> start;
  std::vector<Node> next;  // in the order of `start`
  SyntaxPtr until;         // null if there is no exit
  SyntaxPtr along;         // in place of `rounds`: the axis whose positions are the rounds
  Span span;
};

struct OpParameter {
  enum class Role {
    input,    // any array
    table,    // an array that is looked up
    uniform,  // usually one number for a run; settable as `node.name` in the table form
    option,   // shapes the computation, so it is fixed when planning: an axis, a count, a method
  };

  std::string name;
  Role role = Role::input;
  std::string doc;
  std::string default_value{};  // in the expression language; empty if the call must give it
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
  std::optional<Type> type{};   // that an input must have, or that a uniform or table is given
  bool keeps_integers = false;  // of a built-in op's uniform, which otherwise counts as a float
  std::string numpy_name{};     // where that usually means another parameter
  std::optional<Changes> changes{};  // of the uniform that a node's table makes for it
  int shared_by = 1;  // so many values in a row share work, so a loop does as many rounds at once
};

// One use of an op: its arguments by parameter name, with defaults filled in. The accessors throw
// an error that names the parameter when an argument is of the wrong kind.
class Call {
 public:
  virtual ~Call() = default;

  [[nodiscard]] virtual ExprPool& pool() const = 0;
  [[nodiscard]] virtual const Argument& argument(std::string_view name) const = 0;
  // The value of an integer or bool scalar that is known when planning: one made of literals and
  // of uniforms that never change. Nothing for any other expression.
  [[nodiscard]] virtual std::optional<std::int64_t> known_integer(const Expr& value) const = 0;
  // The same, and also for a formula of uniforms that do change. The plan then holds while that
  // gives this value, and another is made when it does not.
  [[nodiscard]] virtual std::optional<std::int64_t> current_integer(const Expr& value) const = 0;
  // Throws `parameter "name" of "op" <complaint>`, at the argument's place.
  [[noreturn]] void refuse(std::string_view name, std::string_view complaint,
                           std::string help = {}) const;
  // Gives the user `message`, at the argument's place, once however often the call is planned.
  virtual void warn(std::string_view name, std::string message) const = 0;
  // Whether the call gives this argument without its name.
  [[nodiscard]] virtual bool is_positional(std::string_view name) const = 0;
  // Whether these expressions are made in order to be cut into chunks.
  [[nodiscard]] virtual bool is_for_chunks() const = 0;

  // Whether the bool option `name` asks for history, and there may be a later run to use it.
  [[nodiscard]] virtual bool carries(std::string_view name) const = 0;
  // If so: what the last run gave to `keep`, or `start` in the first. It has the type and shape of
  // `start`. A body must make the same calls of these two whatever the lengths of its arguments.
  [[nodiscard]] virtual Expr recall(const Expr& start) const = 0;
  virtual void keep(const Expr& recalled, const Expr& next) const = 0;

  // False for None.
  [[nodiscard]] bool has(std::string_view name) const;
  // A list of numbers or arrays counts as one array, stacked along a new first axis.
  Expr operator[](std::string_view name) const;
  [[nodiscard]] std::vector<Expr> arrays(std::string_view name) const;
  [[nodiscard]] std::int64_t integer(std::string_view name) const;
  // One integer, or a list of them.
  [[nodiscard]] std::vector<std::int64_t> integers(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;
  // The text given, which must be one of `choices`.
  [[nodiscard]] std::string choice(std::string_view name,
                                   const std::vector<std::string>& choices) const;

 private:
  [[nodiscard]] virtual Error refusal(std::string_view name, std::string_view complaint,
                                      std::string help) const;
};

// An op, declared once for every back end, for `perch ops` and for the reference.
struct Op {
  std::string name;
  std::string group;  // its heading in the reference
  std::string doc;
  std::vector<OpParameter> parameters;
  std::function<OpResults(const Call&)> body;
  std::string accuracy{};  // the error bound, for a result that is not exact
  SyntaxPtr formula{};     // of the parameters' names: the body of an op from a file or a plug-in
  std::size_t positional = SIZE_MAX;  // how many parameters can be given without their names
  std::vector<Node> nodes{};          // that `formula` may name, each after those that it uses
  std::optional<OpLoop> loop{};
  // A device function in place of `formula`, or a callback whose results are like its value.
  std::shared_ptr<const NativeOp> native{};

  [[nodiscard]] bool is_built_in() const { return !formula && !native; }
};

class Registry {
 public:
  // Throws if the name is taken.
  void add(Op op);
  [[nodiscard]] const Op* find(std::string_view name) const;
  [[nodiscard]] const std::map<std::string, Op, std::less<>>& all() const { return ops_; }

 private:
  std::map<std::string, Op, std::less<>> ops_;
};

// Arrays of one shape, joined along a new axis of the result. Lists and `stack` are built on it.
[[nodiscard]] Expr stack(const std::vector<Expr>& arrays, std::size_t axis);

}  // namespace perch
