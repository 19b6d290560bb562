#include "planner/schedules/fuse_rows.h"

#include <algorithm>

#include "core/ir/walk.h"
#include "planner/kernels/affine.h"
#include "planner/schedules/teams.h"

namespace perch::planner {
namespace {

// Each phase has its own copy of the body until the compiler has pruned them.
constexpr std::int32_t most_phases = 6;
constexpr std::size_t most_results = 24;

using DraftStep = std::variant<Draft, AlgorithmDraft>;

std::set<BufferId> reads_of(const ExprPool& pool, const DraftStep& step) {
  if (const auto* algorithm = std::get_if<AlgorithmDraft>(&step))
    return {algorithm->reads.begin(), algorithm->reads.end()};
  std::set<BufferId> buffers;
  for (const ExprId load : std::get<Draft>(step).loads(pool)) buffers.insert(buffer_of(pool[load]));
  return buffers;
}

// Adds one later kernel to a copy of a kernel on rows.
class RowMerger {
 public:
  RowMerger(const Problem& problem, const Storage& storage, const Draft& rows, const Draft& later)
      : problem_(problem), pool_(problem.pool), storage_(storage), rows_(rows), later_(later) {}

  std::optional<Draft> run() {
    const bool is_march = rows_.schedule == Schedule::march;
    const bool is_flat = later_.schedule == Schedule::flat;
    if (later_.parts > 1 || later_.needs_window ||
        (is_flat ? !later_.totals.empty() : is_march || later_.schedule == Schedule::march) ||
        rows_.written().size() + later_.written().size() > most_results || !find_results() ||
        !match_axes() || !move_expressions()) {
      return std::nullopt;
    }
    Draft merged = merge();
    if (!is_march &&
        (merged.totals.back().phase >= most_phases || !can_hold_rows(problem_, storage_, merged)))
      return std::nullopt;
    return merged;
  }

 private:
  // Where the kernel on rows puts a value: its own expression, or none for a total.
  struct Result {
    Affine address;
    ExprId value = no_expr;
  };

  bool find_results() {
    const std::size_t rank = rows_.domain.size();
    const std::size_t axes = rows_.schedule == Schedule::march ? rank : rows_.kept_axes;
    Shape strides = dense_strides(
        {rows_.domain.begin(), rows_.domain.begin() + static_cast<std::ptrdiff_t>(axes)});
    strides.resize(rank, 0);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (rows_.domain[axis].is(1)) strides[axis] = 0;
    }
    for (const Draft::Total& total : rows_.totals) {
      const ExprNode& node = pool_[total.reduction];
      if (node.prim == Prim::reduce && reduction_of(node).unfinished) return false;
      results_.emplace(total.buffer, Result{{0, strides}});
    }
    for (const Draft::Write& write : rows_.writes) {
      const std::optional<Affine> address = affine_form(pool_, write.address, rank);
      if (!address) return false;
      if (write.per_row && !rows_.carried.empty()) {
        if (reads_of(pool_, later_).contains(write.buffer)) return false;
        continue;
      }
      results_.emplace(write.buffer, Result{*address, write.value});
    }
    return true;
  }

  // Pairs the axes of the two kernels: by their strides in a result, and the rest in order.
  bool match_axes() {
    const std::vector<ExprId> loads = later_.loads(pool_);
    const ExprNode& load = pool_[*std::ranges::find_if(
        loads, [&](ExprId id) { return results_.contains(buffer_of(pool_[id])); })];
    const std::optional<Affine> read = affine_form(pool_, load.args[0], later_.domain.size());
    if (!read) return false;
    const Shape& written = results_.find(buffer_of(load))->second.address.strides;

    std::vector<std::size_t> unpaired;
    for (std::size_t axis = 0; axis < later_.domain.size(); ++axis) {
      if (!later_.domain[axis].is(1)) unpaired.push_back(axis);
    }
    for (const bool by_stride : {true, false}) {
      if (!by_stride && unpaired.empty() && later_.totals.empty()) {
        per_row_ = std::ranges::any_of(
            rows_.domain.begin() + static_cast<std::ptrdiff_t>(rows_.kept_axes), rows_.domain.end(),
            [&](const Size& extent) {
              return !extent.is(1) && written[&extent - rows_.domain.data()].is(0);
            });
        break;
      }
      for (std::size_t own = 0; own < rows_.domain.size(); ++own) {
        if (rows_.domain[own].is(1) || written[own].is(0) == by_stride) continue;
        const auto other = std::ranges::find_if(unpaired, [&](std::size_t axis) {
          return !by_stride || (read->strides[axis].sample() == written[own].sample() &&
                                later_.domain[axis].sample() == rows_.domain[own].sample());
        });
        if (other == unpaired.end()) return false;
        axes_[*other] = own;
        unpaired.erase(other);
      }
    }
    return unpaired.empty() && keeps_same_axes() &&
           std::ranges::all_of(axes_, [&](const auto& pair) {
             return known_same(later_.domain[pair.first], rows_.domain[pair.second]);
           });
  }

  // A later reduction must number its results and its terms as this kernel does.
  [[nodiscard]] bool keeps_same_axes() const {
    return later_.totals.empty() ||
           (std::ranges::is_sorted(axes_, {}, [](const auto& pair) { return pair.second; }) &&
            std::ranges::all_of(axes_, [&](const auto& pair) {
              return (pair.first < later_.kept_axes) == (pair.second < rows_.kept_axes);
            }));
  }

  // Fails if the later kernel reads a result anywhere but where its own element put it.
  bool move_expressions() {
    std::vector<ExprId> roots = later_.values();
    for (const Draft::Write& write : later_.writes) roots.push_back(write.address);
    for (const ExprId id : reachable(pool_, roots)) {
      const ExprNode& node = pool_[id];
      if (node.prim == Prim::coordinate) {
        moved_[id] = pool_.scalar(Prim::coordinate, node.type, {}, axes_.at(node.immediate));
        continue;
      }
      substitute(pool_, {id}, moved_);
      if (node.prim != Prim::load || !results_.contains(buffer_of(node))) continue;
      const std::optional<Affine> read =
          affine_form(pool_, moved_.at(node.args[0]), rows_.domain.size());
      const auto [first, end] = results_.equal_range(buffer_of(node));
      const auto own = std::find_if(first, end, [&](const auto& result) {
        return read && same_address(*read, result.second.address);
      });
      if (own == end) return false;
      if (own->second.value != no_expr) moved_[id] = own->second.value;
    }
    return true;
  }

  [[nodiscard]] Draft merge() const {
    Draft merged = rows_;
    Draft added = later_;
    added.replace_values(moved_);
    for (Draft::Write& write : added.writes) {
      write.address = moved_.at(write.address);
      write.per_row = per_row_;
      merged.writes.push_back(write);
    }
    for (Draft::Total& total : added.totals) {
      total.phase = rows_.totals.back().phase + 1;
      merged.totals.push_back(std::move(total));
    }
    merged.owners.merge(added.owners);
    merged.literals.merge(added.literals);
    merged.row_widths.merge(added.row_widths);
    return merged;
  }

  const Problem& problem_;
  ExprPool& pool_;
  const Storage& storage_;
  const Draft& rows_;
  const Draft& later_;
  std::multimap<BufferId, Result> results_;
  std::map<std::size_t, std::size_t> axes_;  // for each of the later kernel's, that of the rows
  bool per_row_ = false;  // whether the later kernel has one element for each row
  std::unordered_map<ExprId, ExprId> moved_;
};

// Of what it writes, that which is not `read_elsewhere`.
void keep_in_registers(Drafts& drafts, Draft& draft, const std::set<BufferId>& read_elsewhere) {
  for (const BufferId id : draft.written()) {
    Buffer& buffer = drafts.storage[id];
    if (buffer.origin != Buffer::Origin::device || buffer.in_registers ||
        read_elsewhere.contains(id))
      continue;
    buffer.in_registers = true;
    std::erase_if(drafts.intermediates,
                  [&](const Intermediate& one) { return one.name == buffer.name; });
    drafts.intermediates.push_back(
        {buffer.name, Intermediate::Place::registers, "only its own row uses it"});
  }
  std::erase_if(draft.writes, [&](const Draft::Write& write) {
    return drafts.storage[write.buffer].in_registers;
  });
}

}  // namespace

Drafts fuse_rows(const Problem& problem, Drafts drafts) {
  std::vector<DraftStep>& steps = drafts.steps;
  std::vector<std::set<BufferId>> reads;  // of what other steps write
  reads.reserve(steps.size());
  for (const DraftStep& step : steps) reads.push_back(reads_of(problem.pool, step));

  // A merged kernel takes the place of the later one, by when all that it reads is there.
  std::vector<bool> is_absorbed(steps.size());
  std::vector<bool> is_merged(steps.size());
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const Draft* rows = std::get_if<Draft>(&steps[at]);
    if (rows == nullptr || rows->schedule == Schedule::flat ||
        drafts.storage.is_steady(rows->written().front()))
      continue;
    const std::vector<BufferId> written = rows->written();
    std::size_t next = at + 1;
    while (next < steps.size() &&
           std::ranges::none_of(written, [&](BufferId id) { return reads[next].contains(id); }))
      ++next;
    Draft* later =
        next < steps.size() && !is_merged[next] ? std::get_if<Draft>(&steps[next]) : nullptr;
    std::optional<Draft> merged =
        later != nullptr ? RowMerger(problem, drafts.storage, *rows, *later).run() : std::nullopt;
    if (!merged) continue;
    reads[next].merge(reads[at]);
    for (const BufferId id : written) reads[next].erase(id);
    *later = std::move(*merged);
    is_absorbed[at] = is_merged[next] = true;
  }

  std::set<BufferId> read_elsewhere;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (is_absorbed[at]) continue;
    read_elsewhere.merge(reads[at]);
  }
  std::vector<DraftStep> kept;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    if (is_absorbed[at]) continue;
    if (is_merged[at]) keep_in_registers(drafts, std::get<Draft>(steps[at]), read_elsewhere);
    kept.push_back(std::move(steps[at]));
  }
  steps = std::move(kept);
  return drafts;
}

}  // namespace perch::planner
