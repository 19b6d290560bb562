#include "planner/chunks/row_sizes.h"

#include <algorithm>
#include <set>
#include <utility>

namespace perch {
namespace {

// The axes that are cut: those asked for, and those that the graph needs to be as long.
std::set<Word> tied_axes(const ExprPool& pool, const CutRequest& request) {
  std::set<Word> tied;
  for (const std::size_t input : request.inputs) tied.insert(port_axis(input, request.axis));
  for (const ExprId extent : request.generated) tied.insert(pool[extent].immediate);
  for (std::size_t known = 0; std::exchange(known, tied.size()) != tied.size();) {
    for (const ExprId guard : pool.guards()) {
      if (pool[guard].prim != Prim::eq) continue;
      const ExprNode& a = pool[pool[guard].args[0]];
      const ExprNode& b = pool[pool[guard].args[1]];
      if (a.prim != Prim::extent || b.prim != Prim::extent) continue;
      if (tied.contains(a.immediate) || tied.contains(b.immediate)) {
        tied.insert({a.immediate, b.immediate});
      }
    }
  }
  return tied;
}

}  // namespace

std::optional<std::int64_t> known_size(const ExprNode& node) {
  if (!node.is_size_formula() || node.late || node.type != Type::i64) return std::nullopt;
  return from_word<std::int64_t>(node.sample);
}

RowSizes::RowSizes(const ExprPool& pool, const CutRequest& request)
    : pool_(pool), counts_rows_(pool.count()), rates_(pool.count()) {
  const std::set<Word> tied = tied_axes(pool, request);
  for (ExprId id{}; id < pool.count(); ++id) {
    const ExprNode& node = pool[id];
    counts_rows_[id] =
        node.prim == Prim::extent
            ? tied.contains(node.immediate)
            : node.is_size_formula() && std::any_of(node.args.begin(), node.args.end(),
                                                    [&](ExprId arg) { return counts_rows_[arg]; });
    if (counts_rows_[id]) rates_[id] = derive_rate(node);
  }
}

std::optional<Rate> RowSizes::derive_rate(const ExprNode& node) const {
  if (node.prim == Prim::extent) return Rate();
  if (node.args.size() != 2 || node.type != Type::i64) return std::nullopt;
  const bool first_grows = counts_rows_[node.args[0]];
  const std::optional<Rate> grows = rates_[node.args[first_grows ? 0 : 1]];
  const ExprId other = node.args[first_grows ? 1 : 0];
  const std::optional<std::int64_t> number = known_size(pool_[other]);
  if ((node.prim == Prim::min || node.prim == Prim::max) && grows == rates_[other]) return grows;
  if (!grows || !number || counts_rows_[other]) return std::nullopt;
  switch (node.prim) {
    case Prim::add:
    case Prim::min:
    case Prim::max: return grows;
    case Prim::sub: return first_grows ? grows : std::nullopt;
    case Prim::mul: return grows->times(*number);
    case Prim::floor_div: return first_grows ? grows->times(1, *number) : std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace perch
