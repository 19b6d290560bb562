#include "planner/kernels/draft.h"

namespace perch::planner {
namespace {

template <class SomeDraft, class Visitor>
void visit_values(SomeDraft& draft, const Visitor& visit) {
  for (auto& write : draft.writes) visit(write.value);
  for (auto& total : draft.totals) {
    for (auto& term : total.terms) {
      visit(term.value);
      if (term.mask != no_expr) visit(term.mask);
    }
  }
}

}  // namespace

std::vector<ExprId> Draft::values() const {
  std::vector<ExprId> all;
  visit_values(*this, [&](ExprId id) { all.push_back(id); });
  return all;
}

void Draft::replace_values(const std::unordered_map<ExprId, ExprId>& replacements) {
  visit_values(*this, [&](ExprId& id) { id = replacements.at(id); });
}

std::vector<BufferId> Draft::written() const {
  std::vector<BufferId> buffers;
  buffers.reserve(writes.size() + totals.size());
  for (const Write& write : writes) buffers.push_back(write.buffer);
  for (const Total& total : totals) buffers.push_back(total.buffer);
  return buffers;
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
