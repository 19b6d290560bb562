#pragma once
#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/ir/scalar/primitive.h"
#include "core/ir/size.h"

namespace perch {

struct NativeOp;

// How widely a value is the same. Each level includes those before it.
enum class Variation : std::uint8_t {
  constant,  // known now
  shape,     // follows from the shapes of a run
  uniform,   // follows from uniforms and tables
  element,   // follows from input data, or from a position within a kernel
};

// One value of the expression graph. Operands have smaller ids than their users.
struct ExprNode {
  Prim prim = Prim::constant;
  Type type = Type::i64;
  std::vector<ExprId> args;
  Word immediate = 0;
  Shape shape;

  // Filled in by the pool, which only ever raises the variation that it is given.
  Variation variation = Variation::constant;
  std::vector<ExprId> loops;    // the rounds of the loops that it changes in
  std::int32_t loop_level = 0;  // the most loops that it is the result of, one after another
  bool late = false;            // whether it is a size that is known only during the run
  std::int32_t owner = -1;      // the graph node that first needed it
  Word sample = 0;              // if `is_size_formula`: its value for the shapes being planned

  [[nodiscard]] bool in_loop() const { return !loops.empty(); }
  [[nodiscard]] bool is_in_loop(ExprId round) const { return std::ranges::count(loops, round) > 0; }
  [[nodiscard]] bool is_size_formula() const {
    return variation <= Variation::shape && shape.empty();
  }
};

// A condition on uniforms, tables or shapes that the host checks before a run.
struct Requirement {
  ExprId condition;
  std::string message;
  std::int32_t owner;
};

// Holds the expressions of one graph at one set of shapes. Equal expressions get one id, and
// constants are folded as they are made.
class ExprPool {
 public:
  explicit ExprPool(bool share_repeats = true, bool any_shape = false)
      : share_repeats_(share_repeats), any_shape_(any_shape) {}
  ExprPool(const ExprPool&) = delete;
  ExprPool& operator=(const ExprPool&) = delete;

  // References stay valid as the pool grows.
  const ExprNode& operator[](ExprId id) const { return nodes_[id]; }
  [[nodiscard]] ExprId count() const { return next_id<ExprId>(nodes_); }

  // Adds a node as it is, with no promotion or broadcasting. Ops use core/ir/expr.h instead.
  ExprId add(ExprNode node);
  ExprId scalar(Prim prim, Type type, std::vector<ExprId> args, Word immediate = 0);
  ExprId constant(Type type, Word bits);
  ExprId integer(std::int64_t value);

  // A size that each run gives anew: an extent or a stride.
  Size symbol(Prim prim, Word immediate, std::int64_t sample);

  // Whether the plan cannot be made again for other shapes: see `may_specialize`.
  [[nodiscard]] bool serves_any_shape() const { return any_shape_; }
  // Notes that the plan holds only for shapes where the bool `condition` is true.
  void guard(ExprId condition);
  [[nodiscard]] const std::vector<ExprId>& guards() const { return guards_; }

  void require(ExprId condition, std::string message);
  [[nodiscard]] const std::vector<Requirement>& requirements() const { return requirements_; }

  // Forgets all but the first so many guards and requirements.
  void keep_checks(std::size_t guards, std::size_t requirements) {
    for (; guards_.size() > guards; guards_.pop_back()) guarded_.erase(guards_.back());
    requirements_.resize(requirements);
  }

  // Gives the op's position in `natives`, the users' own code that expressions call.
  std::size_t add_native(const std::shared_ptr<const NativeOp>& op);
  [[nodiscard]] const std::vector<std::shared_ptr<const NativeOp>>& natives() const {
    return natives_;
  }

  [[nodiscard]] std::int32_t owner() const { return owner_; }
  void set_owner(std::int32_t owner) { owner_ = owner; }

 private:
  [[nodiscard]] ExprId simplified(const ExprNode& node);
  [[nodiscard]] ExprId simplified_integer(const ExprNode& node);
  [[nodiscard]] ExprId simplified_float(const ExprNode& node);
  void derive(ExprNode& node) const;

  bool share_repeats_;
  bool any_shape_;
  std::deque<ExprNode> nodes_;
  std::unordered_multimap<std::size_t, ExprId> by_hash_;
  std::vector<ExprId> guards_;
  std::unordered_set<ExprId> guarded_;
  std::vector<Requirement> requirements_;
  std::vector<std::shared_ptr<const NativeOp>> natives_;
  std::int32_t owner_ = -1;
};

}  // namespace perch
