#include "planner/kernels/draft.h"

#include "core/ir/walk.h"

namespace perch::planner {
namespace {

template <class SomeDraft, class Visitor>
void visit_values(SomeDraft& draft, const Visitor& visit) {
  for (auto& write : draft.writes) visit(write.value);
  for (auto& carried : draft.carried) {
    visit(carried.start);
    visit(carried.next);
  }
  for (auto& total : draft.totals) {
    for (auto& term : total.terms) {
      visit(term.value);
      if (term.mask != no_expr) visit(term.mask);
    }
  }
}

}  // namespace

std::vector<ExprId> values_of(const WindowDraft& window) {
  std::vector<ExprId> all;
  for (const WindowDraft::Run& run : window.writes)
    all.insert(all.end(), run.results.begin(), run.results.end());
  for (const WindowDraft::Delay& delay : window.delays) all.push_back(delay.value);
  return all;
}

std::vector<ExprId> Draft::values() const {
  std::vector<ExprId> all;
  visit_values(*this, [&](ExprId id) { all.push_back(id); });
  return all;
}

void Draft::replace_values(const std::unordered_map<ExprId, ExprId>& replacements) {
  visit_values(*this, [&](ExprId& id) { id = replacements.at(id); });
}

Draft Draft::only_rounds() const {
  Draft rounds = *this;
  std::erase_if(rounds.writes, [](const Write& write) { return write.per_row; });
  for (Carried& value : rounds.carried) value.start = value.next;
  return rounds;
}

std::vector<BufferId> Draft::written() const {
  std::vector<BufferId> buffers;
  buffers.reserve(writes.size() + totals.size());
  for (const Write& write : writes) buffers.push_back(write.buffer);
  for (const Total& total : totals) buffers.push_back(total.buffer);
  return buffers;
}

std::vector<ExprId> Draft::loads(const ExprPool& pool) const {
  std::vector<ExprId> found = reachable(pool, values());
  std::erase_if(found, [&](ExprId id) { return pool[id].prim != Prim::load; });
  return found;
}

void Drafts::rewrite_kernels(const std::function<std::vector<Draft>(Draft&)>& rewrite) {
  std::vector<std::variant<Draft, AlgorithmDraft>> rewritten;
  for (auto& step : steps) {
    if (Draft* draft = std::get_if<Draft>(&step); draft != nullptr && !draft->fills_tables) {
      for (Draft& fill : rewrite(*draft)) {
        fill.fills_tables = true;
        for (const BufferId table : fill.written()) storage.set_steady(table);
        rewritten.emplace_back(std::move(fill));
      }
    }
    rewritten.push_back(std::move(step));
  }
  steps = std::move(rewritten);
}

}  // namespace perch::planner
