#include "core/base/text.h"
#include "core/ir/analysis/listing.h"
#include "planner/kernels/draft.h"
#include "planner/plan/names.h"

namespace perch::planner {

std::string drafts_listing(const Problem& problem, const Drafts& drafts) {
  const auto name = [&](BufferId id) { return quote(drafts.storage[id].name); };
  const auto names = [&](const std::vector<BufferId>& ids) {
    std::vector<std::string> all(ids.size());
    std::ranges::transform(ids, all.begin(), name);
    return join(all, ", ");
  };
  const auto body = [&](const std::vector<ExprId>& values) {
    return expression_listing(problem.pool, values, [&](const ExprNode& node) {
      return node.prim == Prim::load ? name(buffer_of(node)) : "";
    });
  };
  std::string text;
  for (const HostDraft& task : drafts.host_tasks) {
    text +=
        fmt::format("host task over {}\n{}  {} %{}\n", task.count, body({task.element}),
                    task.result == no_buffer ? "require" : name(task.result) + " =", task.element);
  }
  for (const auto& step : drafts.steps) {
    if (const auto* algorithm = std::get_if<AlgorithmDraft>(&step)) {
      text += fmt::format("device step\n  {} = {} {}\n", names(algorithm->writes),
                          name_of(problem.pool[algorithm->id].prim), names(algorithm->reads));
      continue;
    }
    const auto& draft = std::get<Draft>(step);
    std::vector<ExprId> values = draft.values();
    for (const Draft::Write& write : draft.writes) values.push_back(write.address);
    text += fmt::format("{} kernel over {}\n{}", name_of(draft.schedule), sample_of(draft.domain),
                        body(values));
    for (const Draft::Write& write : draft.writes) {
      text += fmt::format("  {}[%{}] = %{}\n", name(write.buffer), write.address, write.value);
    }
    for (const auto [start, next] : draft.carried) {
      text += fmt::format("  carry %{}, then %{}\n", start, next);
    }
    for (const Draft::Total& total : draft.totals) {
      for (const auto& [value, mask] : total.terms) {
        text += fmt::format("  {} takes %{}{}\n", name(total.buffer), value,
                            mask != no_expr ? fmt::format(" where %{}", mask) : "");
      }
    }
  }
  return text;
}

}  // namespace perch::planner
