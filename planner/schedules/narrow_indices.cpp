#include "planner/schedules/narrow_indices.h"

#include <algorithm>

#include "core/ir/walk.h"
#include "planner/kernels/affine.h"

namespace perch::planner {
namespace {

constexpr double past_i32 = 0x1p31;
// Sums and products that are nested deeper than this in an address stay in 64 bits.
constexpr int deepest_narrowed = 8;

class IndexNarrower {
 public:
  IndexNarrower(const Problem& problem, const Storage& storage, const Shape& domain)
      : problem_(problem), pool_(problem.pool), storage_(storage), domain_(domain) {}

  // Gives what stands for each of `roots`, and for all that they depend on.
  std::unordered_map<ExprId, ExprId> run(const std::vector<ExprId>& roots) {
    const IsLeaf is_affine = [&](ExprId id) {
      return pool_[id].prim == Prim::load && affine_form(pool_, pool_[id].args[0], domain_.size());
    };
    for (const ExprId id : reachable(pool_, roots, is_affine)) {
      pool_.set_owner(pool_[id].owner);
      const ExprId made = pool_[id].is_size_formula() || is_affine(id) ? id : narrowed(id);
      made_[id] = made;
    }
    return std::move(made_);
  }

 private:
  [[nodiscard]] bool is_below(const Size& size, std::int64_t limit) const {
    return problem_.may_specialize(size) && size.sample() > -limit && size.sample() < limit &&
           less(-limit, size) && less(size, limit);
  }

  // The limits are coarse, so that few shapes need a plan of their own.
  [[nodiscard]] double bound_of(const Size& size) const {
    if (size.is_fixed()) return std::abs(static_cast<double>(size.sample()));
    for (const int limit : {domain_.size() > 1 ? 1 << 24 : 0, 1 << 29}) {
      if (is_below(size, limit)) return limit;
    }
    return past_i32;
  }

  // The greatest magnitude of an integer that has been visited. The lowest i32 counts as one less.
  [[nodiscard]] double bound_of(ExprId id) const {
    const ExprNode& node = pool_[id];
    if (node.is_size_formula() && (node.type == Type::i64 || node.type == Type::i32)) {
      return bound_of(Size(pool_, pool_.scalar(Prim::cast, Type::i64, {id})));
    }
    if (const auto known = bounds_.find(id); known != bounds_.end()) return known->second;
    if (node.type == Type::i32) return past_i32 - 1;
    return is_float(node.type) || size_of(node.type) > 2 ? past_i32 : 1 << 16;
  }

  // From the operands' bounds. It fits only if they all do. What can change a sign adds one, for
  // the lowest i32.
  [[nodiscard]] double derived_bound(const ExprNode& node) const {
    const auto of = [&](std::size_t position) { return bound_of(node.args[position]); };
    switch (node.prim) {
      case Prim::coordinate: return bound_of(domain_[node.immediate]);
      case Prim::loop_round:
      case Prim::cast: return of(0);
      case Prim::neg:
      case Prim::abs: return of(0) + 1;
      case Prim::select: return of(1) < past_i32 ? std::max(of(1), of(2)) : past_i32;
      case Prim::add:
      case Prim::sub:
      case Prim::mul:
      case Prim::min:
      case Prim::max:
      case Prim::mod:
      case Prim::floor_div: break;
      default: return past_i32;
    }
    // Asking may narrow the plan, so it stops at the first that does not fit.
    const std::size_t varying = pool_[node.args[0]].is_size_formula() ? 1 : 0;
    if (of(varying) >= past_i32 || of(1 - varying) >= past_i32) return past_i32;
    switch (node.prim) {
      case Prim::add: return of(0) + of(1);
      case Prim::sub: return of(0) + of(1) + 1;
      case Prim::mul: return of(0) * of(1) + 1;
      case Prim::mod: return of(1);
      case Prim::floor_div: return of(0) + 1;
      default: return std::max(of(0), of(1));
    }
  }

  ExprId as(Type type, ExprId id) const { return pool_.scalar(Prim::cast, type, {id}); }

  // The low 32 bits of a sum or a product follow from those of its operands.
  ExprId low_bits(ExprId id, int depth) const {
    const ExprNode& node = pool_[id];
    const bool wraps = node.prim == Prim::add || node.prim == Prim::sub || node.prim == Prim::mul;
    if (depth == 0 || node.is_size_formula() || !wraps) return as(Type::i32, id);
    return pool_.scalar(node.prim, Type::i32,
                        {low_bits(node.args[0], depth - 1), low_bits(node.args[1], depth - 1)});
  }

  ExprId narrowed(ExprId id) {
    const ExprNode& old = pool_[id];
    const auto is_short = [&](ExprId arg) {
      return pool_[arg].type == Type::i64 && bound_of(arg) < past_i32;
    };
    bool fits = false;
    if (old.type == Type::i64 || old.type == Type::i32) {
      const double bound = derived_bound(old);
      fits = bound < past_i32;
      if (fits) bounds_[id] = bound;
    }
    const bool is_narrowed =
        fits && old.type == Type::i64 && is_elementwise(old.prim) && old.prim != Prim::cast;
    const bool takes_any =
        kind_of(old.prim) == PrimKind::comparison || (old.prim == Prim::cast && is_float(old.type));
    const bool takes_short = is_narrowed || (takes_any && std::ranges::all_of(old.args, is_short));

    ExprNode node = old;
    for (ExprId& arg : node.args) {
      arg = made_.at(arg);
      if (takes_short && pool_[arg].type == Type::i64) arg = as(Type::i32, arg);
    }
    if (node.prim == Prim::load && pool_[node.args[0]].type == Type::i64) {
      const BufferId buffer = buffer_of(node);
      if (storage_.is_dense(buffer) &&
          is_below(element_count(storage_.shape_of(buffer)), highest_of(Type::i32)))
        node.args[0] = low_bits(node.args[0], deepest_narrowed);
    }
    if (node.args == old.args) return id;
    if (!is_narrowed) return pool_.add(std::move(node));
    node.type = Type::i32;
    return as(Type::i64, pool_.add(std::move(node)));
  }

  const Problem& problem_;
  ExprPool& pool_;
  const Storage& storage_;
  const Shape& domain_;
  std::unordered_map<ExprId, double> bounds_;  // of the integers that fit
  std::unordered_map<ExprId, ExprId> made_;
};

}  // namespace

void narrow_indices(const Problem& problem, const Storage& storage, Draft& draft) {
  draft.replace_values(IndexNarrower(problem, storage, draft.domain).run(draft.values()));
  if (!draft.window) return;
  const auto made = IndexNarrower(problem, storage, draft.domain).run(values_of(*draft.window));
  for (WindowDraft::Delay& delay : draft.window->delays) delay.value = made.at(delay.value);
  for (WindowDraft::Run& run : draft.window->writes) {
    for (ExprId& result : run.results) result = made.at(result);
  }
}

}  // namespace perch::planner
