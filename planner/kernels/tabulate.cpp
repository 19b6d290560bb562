#include "planner/kernels/tabulate.h"

#include <algorithm>

#include "core/ir/loop.h"
#include "core/ir/native/native_op.h"
#include "core/ir/walk.h"
#include "planner/arrays/describe.h"
#include "planner/cost/arithmetic.h"
#include "planner/cost/tabulation_cost.h"
#include "planner/plan/costs.h"

namespace perch::planner {
namespace {

// What an expression depends on besides uniforms: one narrow value, its key, or one of these.
constexpr ExprId only_uniforms{-1};
constexpr ExprId several_values{-2};

constexpr double chain_lookup_cost = 4;
constexpr double least_kept = 0.25;

class Tabulator {
 public:
  Tabulator(const Problem& problem, Storage& storage, Draft& draft)
      : problem_(problem),
        storage_(storage),
        pool_(problem.pool),
        draft_(draft),
        body_(reachable(pool_, draft.values())) {}

  std::vector<Draft> run() {
    for (const ExprId id : body_) keys_[id] = key_of(id);
    find_chain_ends();
    std::unordered_map<ExprId, ExprId> replacements;
    for (const ExprId id : body_) {
      if (ends_.contains(id) && tabulation_gain(case_for(id), problem_.target) > 0) {
        const BufferId table = table_for(id);
        pool_.set_owner(pool_[id].owner);
        replacements[id] = storage_.load(table, entry_for(replacements.at(keys_[id])));
      } else {
        substitute(pool_, {id}, replacements);
      }
    }
    draft_.replace_values(replacements);
    return std::move(fills_);
  }

 private:
  ExprId key_of(ExprId id) {
    const ExprNode& node = pool_[id];
    if (node.is_size_formula()) return only_uniforms;
    ExprId key = node.prim == Prim::coordinate || node.prim == Prim::carried ? several_values
                                                                             : only_uniforms;
    for (const ExprId arg : node.args) {
      const ExprId other = keys_[arg];
      if (other != only_uniforms)
        key = key == only_uniforms || key == other ? other : several_values;
    }
    if (node.prim == Prim::load) {
      const Buffer& buffer = storage_[buffer_of(node)];
      if (is_all_of_table(pool_, node)) {
        return storage_.is_steady(buffer_of(node)) && !buffer.pin ? only_uniforms : several_values;
      }
      if (!storage_.is_steady(buffer_of(node))) {
        key = several_values;
        bytes_per_element_ += static_cast<double>(size_of(node.type));
      } else if (buffer.pin && key != only_uniforms) {
        key = several_values;  // The user asked for this lookup, in that place.
      }
    }
    const bool narrow = size_of(node.type) <= 2 && node.type != Type::boolean;
    return key == several_values && narrow && !node.in_loop() ? id : key;
  }

  void find_chain_ends() {
    const auto consider = [&](ExprId id) {
      if (keys_[id] >= 0 && keys_[id] != id && !pool_[id].in_loop()) ends_.insert(id);
    };
    for (const ExprId id : draft_.values()) consider(id);
    for (const ExprId id : body_) {
      if (keys_[id] == only_uniforms) continue;
      for (const ExprId arg : pool_[id].args) {
        if (keys_[arg] != keys_[id]) consider(arg);
      }
    }
    for (const Draft::Write& write : draft_.writes) {
      bytes_per_element_ += static_cast<double>(size_of(pool_[write.value].type));
    }
  }

  // The work that a table for `end` would save: back to the key, or to values needed anyway. A
  // kernel's chains share its memory traffic, and one launch fills all their tables.
  TabulationCase case_for(ExprId end) {
    const ExprId key = keys_[end];
    const auto chains = static_cast<double>(ends_.size());
    TabulationCase chain{.entries = std::int64_t{1} << (8 * size_of(pool_[key].type)),
                         .entry_bytes = static_cast<std::int64_t>(size_of(pool_[end].type)),
                         .changes = changes_behind(end),
                         .elements = draft_.typical_count * chains,
                         .bytes_per_element = bytes_per_element_ / chains};
    const IsLeaf given = [&](ExprId id) {
      return id == key || (id != end && ends_.contains(id)) ||
             (keys_[id] == only_uniforms && !pool_[id].in_loop());
    };
    const std::vector<ExprId> work = reachable(pool_, {end}, given);
    int lookups = 0;
    for (const ExprId id : work) {
      const ExprNode& node = pool_[id];
      if (given(id) || !(is_elementwise(node.prim) || node.prim == Prim::load)) continue;
      // The table costs a lookup too, so the first one saves nothing.
      const double cost = node.prim != Prim::load
                              ? instruction_cost(node.prim, node.type, problem_.target)
                          : lookups++ > 0 || node.in_loop() ? chain_lookup_cost
                                                            : 0;
      // The compiler folds no part of a division away.
      const double kept = node.prim == Prim::div ? problem_.target.costs->kept : 1;
      chain.chain_cost += executions(pool_, id) * cost / std::max(kept, least_kept);
    }
    return chain;
  }

  [[nodiscard]] std::vector<ExprId> chain_to(ExprId end) {
    return reachable(pool_, {end}, [&](ExprId id) { return id == keys_[end]; });
  }

  Changes changes_behind(ExprId end) {
    Changes changes = Changes::never;
    for (const ExprId id : chain_to(end)) {
      if (pool_[id].prim == Prim::load && id != keys_[end]) {
        changes = std::max(changes, storage_[buffer_of(pool_[id])].changes);
      }
    }
    return changes;
  }

  ExprId entry_for(ExprId key) {
    const ExprId bits =
        pool_.scalar(Prim::bitcast, unsigned_of_size(size_of(pool_[key].type)), {key});
    return pool_.scalar(Prim::cast, Type::i32, {bits});
  }

  // Channels whose chains are the same share a table.
  BufferId table_for(ExprId end) {
    const Type key_type = pool_[keys_[end]].type;
    const ExprId entry = pool_.scalar(Prim::coordinate, Type::i64, {});
    const ExprId bits = pool_.scalar(Prim::cast, unsigned_of_size(size_of(key_type)), {entry});
    std::unordered_map<ExprId, ExprId> at_entry{
        {keys_[end], pool_.scalar(Prim::bitcast, key_type, {bits})}};
    const std::vector<ExprId> chain = chain_to(end);
    substitute(pool_, chain, at_entry);
    const ExprId value = at_entry.at(end);
    if (tables_.contains(value)) return tables_.at(value);

    const Shape shape{std::int64_t{1} << (8 * size_of(key_type))};
    const BufferId table = storage_.add_for(end, Buffer::Origin::device, shape);
    Buffer& buffer = storage_[table];
    buffer.from = describe(problem_, storage_, end);
    buffer.tabulated = true;
    buffer.changes = changes_behind(end);

    auto fill = std::find_if(fills_.begin(), fills_.end(),
                             [&](const Draft& d) { return d.domain == shape; });
    if (fill == fills_.end()) {
      fill = fills_.insert(
          fill, {.domain = shape, .typical_count = static_cast<double>(shape[0].sample())});
    }
    fill->writes.push_back({table, entry, value});
    for (const ExprId id : chain) {
      if (keys_[id] >= 0 && id != keys_[end]) fill->owners.insert(pool_[id].owner);
    }
    return tables_[value] = table;
  }

  const Problem& problem_;
  Storage& storage_;
  ExprPool& pool_;
  Draft& draft_;
  std::vector<ExprId> body_;
  std::unordered_map<ExprId, ExprId> keys_;
  std::set<ExprId> ends_;
  double bytes_per_element_ = 0;
  std::unordered_map<ExprId, BufferId> tables_;
  std::vector<Draft> fills_;
};

}  // namespace

Drafts tabulate(const Problem& problem, Drafts drafts) {
  drafts.rewrite_kernels(
      [&](Draft& draft) { return Tabulator(problem, drafts.storage, draft).run(); });
  return drafts;
}

}  // namespace perch::planner
