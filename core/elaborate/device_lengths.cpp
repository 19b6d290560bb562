#include "core/elaborate/device_lengths.h"

#include <algorithm>
#include <unordered_map>

namespace perch {
namespace {

// Rewrites all that follows from one `first_entries`.
class LengthRemover {
 public:
  LengthRemover(TypedGraph& typed, ExprId cut)
      : typed_(typed),
        pool_(*typed.pool),
        cut_(cut),
        length_(pool_[cut].shape[0]),
        count_(pool_, pool_[pool_[cut].args[1]].args[1]) {}

  void run() {
    const auto is_cut = [&](const TypedOutput& one) { return has_length(one.expr.shape()); };
    if (!find_followers() || std::ranges::any_of(typed_.outputs, is_cut) || !settle_requirements())
      return;
    made_ = {{length_.id(pool_), count_.id()}, {cut_, pool_[cut_].args[0]}};
    for (ExprId id{}; id < std::ssize(follows_); ++id) {
      if (follows_[id] && !made_.contains(id)) made_[id] = remade(id);
    }
    for (TypedNode& node : typed_.nodes) replace(node.expr);
    for (TypedParameter& parameter : typed_.parameters) replace(parameter.expr);
    for (TypedOutput& output : typed_.outputs) replace(output.expr);
  }

 private:
  [[nodiscard]] std::vector<bool> live_expressions() const {
    std::vector<bool> live(pool_.count());
    for (const TypedOutput& output : typed_.outputs) live[output.expr.id()] = true;
    for (const Requirement& requirement : pool_.requirements()) live[requirement.condition] = true;
    for (ExprId id = pool_.count(); --id >= 0;) {
      if (!live[id]) continue;
      for (const ExprId arg : pool_[id].args) live[arg] = true;
      for (const Size& size : pool_[id].shape) {
        if (!size.is_fixed()) live[size.id(pool_)] = true;
      }
    }
    return live;
  }

  // False if one of them needs the length on the host.
  bool find_followers() {
    const std::vector<bool> live = live_expressions();
    follows_.resize(pool_.count());
    follows_[length_.id(pool_)] = true;
    for (ExprId id{length_.id(pool_) + 1}; id < std::ssize(follows_); ++id) {
      if (!live[id]) continue;
      const ExprNode& node = pool_[id];
      follows_[id] = has_length(node.shape) ||
                     std::ranges::any_of(node.args, [&](ExprId arg) { return follows_[arg]; });
      if (follows_[id] && !can_do_without(id)) return false;
    }
    return true;
  }

  // Those on the length become guards, if they hold for any that it can have.
  bool settle_requirements() {
    const bool is_filled = from_word<Kept>(pool_[cut_].immediate) == Kept::some_first;
    std::vector<Requirement> others;
    std::vector<ExprId> guards;
    for (const Requirement& one : pool_.requirements()) {
      if (!follows_[one.condition]) {
        others.push_back(one);
        continue;
      }
      for (const Size& length : {Size(is_filled ? 1 : 0), most()}) {
        guards.push_back(at_length(one.condition, length));
        if (guards.back() == no_expr || pool_[guards.back()].sample == 0) return false;
      }
    }
    pool_.keep_checks(pool_.guards().size(), 0);
    for (const ExprId guard : guards) pool_.guard(guard);
    for (Requirement& one : others) {
      pool_.set_owner(one.owner);
      pool_.require(one.condition, std::move(one.message));
    }
    return true;
  }

  // A size formula for one length. Nothing unless it only rises or only falls with the length, or
  // asks for several such conditions; then what holds at both ends holds in between.
  ExprId at_length(ExprId formula, const Size& length) {
    if (formula == length_.id(pool_)) return length.id(pool_);
    ExprNode node = pool_[formula];
    if (!follows_[formula]) return node.late ? no_expr : formula;
    constexpr Prim monotone[] = {Prim::lt,  Prim::le,  Prim::min,    Prim::max,
                                 Prim::add, Prim::sub, Prim::bit_or, Prim::cast};
    const auto followers =
        std::ranges::count_if(node.args, [&](ExprId id) { return follows_[id]; });
    if (!node.is_size_formula() ||
        (node.prim != Prim::bit_and &&
         (followers > 1 || std::ranges::count(monotone, node.prim) == 0))) {
      return no_expr;
    }
    for (ExprId& arg : node.args) arg = at_length(arg, length);
    return std::ranges::count(node.args, no_expr) > 0
               ? no_expr
               : pool_.scalar(node.prim, node.type, node.args);
  }

  [[nodiscard]] const Size& most() const { return pool_[pool_[cut_].args[0]].shape[0]; }

  [[nodiscard]] bool has_length(const Shape& shape) const {
    return std::ranges::any_of(
        shape, [&](const Size& size) { return !size.is_fixed() && follows_[size.id(pool_)]; });
  }

  // Whether the node gives the same for longer operands, and can take the length as data.
  [[nodiscard]] bool can_do_without(ExprId id) const {
    const ExprNode& node = pool_[id];
    if (node.prim == Prim::compress) return id == cut_;
    const auto is_derived = [&](const Size& size) { return has_length({size}) && size != length_; };
    if (std::ranges::any_of(node.shape, is_derived)) return false;
    const auto sees_it = [&](ExprId arg) {
      return has_length(pool_[arg].shape) || (follows_[arg] && pool_[arg].is_size_formula());
    };
    return is_elementwise(node.prim) || node.prim == Prim::iota || node.prim == Prim::scan ||
           node.prim == Prim::reduce || node.prim == Prim::gather ||
           std::ranges::none_of(node.args, sees_it);
  }

  [[nodiscard]] Shape widened(Shape shape) const {
    std::ranges::replace(shape, length_, most());
    return shape;
  }

  // Which elements of an array of that shape are true ones.
  [[nodiscard]] Expr true_part(const Shape& shape) const {
    Expr mask;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] != length_) continue;
      const Expr is_within = iota(pool_, widened(shape), axis) < count_;
      mask = mask ? mask & is_within : is_within;
    }
    return mask;
  }

  ExprId remade(ExprId id) {
    ExprNode node = pool_[id];
    pool_.set_owner(node.owner);
    const Expr mask = node.prim == Prim::reduce ? true_part(pool_[node.args[0]].shape) : Expr();
    node.shape = widened(node.shape);
    for (ExprId& arg : node.args) arg = follows_[arg] ? made_.at(arg) : arg;
    if (mask) {
      node.args = {node.args[0],
                   (node.args.size() > 1 ? mask & Expr(pool_, node.args[1]) : mask).id()};
    }
    return pool_.add(std::move(node));
  }

  void replace(Expr& expr) const {
    if (expr && follows_[expr.id()]) expr = {pool_, made_.at(expr.id()), expr.untyped()};
  }

  TypedGraph& typed_;
  ExprPool& pool_;
  ExprId cut_;
  Size length_;
  Expr count_;
  std::vector<bool> follows_;  // whether each expression follows from the length
  std::unordered_map<ExprId, ExprId> made_;
};

}  // namespace

void keep_lengths_on_device(TypedGraph& typed) {
  const ExprPool& pool = *typed.pool;
  if (pool.serves_any_shape()) return;
  // Each takes a pass over the graph, and a pipeline has few.
  constexpr int most_tried = 8;
  int tried = 0;
  for (ExprId id = pool.count(); --id >= 0 && tried < most_tried;) {
    if (pool[id].prim != Prim::compress || from_word<Kept>(pool[id].immediate) == Kept::any)
      continue;
    LengthRemover(typed, id).run();
    ++tried;
  }
}

}  // namespace perch
