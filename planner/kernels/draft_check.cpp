#include "core/base/text.h"
#include "core/ir/analysis/check.h"
#include "core/ir/walk.h"
#include "planner/kernels/draft.h"

namespace perch::planner {
namespace {

class DraftChecker {
 public:
  DraftChecker(const Problem& problem, const Storage& storage)
      : pool_(problem.pool), storage_(storage) {
    for (BufferId id{}; id < storage.count(); ++id) {
      const Buffer::Origin origin = storage[id].origin;
      filled_.push_back(origin == Buffer::Origin::input || origin == Buffer::Origin::parameter);
    }
  }

  void read(BufferId buffer) const {
    if (!filled_[buffer])
      refuse(fmt::format("{} is read before it is written", quote(storage_[buffer].name)));
  }
  void write(BufferId buffer) { filled_[buffer] = true; }

  void compute(const std::vector<ExprId>& values) const {
    check_expressions(pool_, values);
    for (const ExprId id : reachable(pool_, values)) {
      const ExprNode& node = pool_[id];
      const PrimKind kind = kind_of(node.prim);
      const bool is_scalar = is_elementwise(node.prim) || node.is_size_formula() ||
                             kind == PrimKind::loop || kind == PrimKind::element;
      if (!is_scalar || !node.shape.empty()) refuse(fmt::format("%{} is still an array", id));
      if (node.prim == Prim::load) read(buffer_of(node));
    }
  }

 private:
  [[noreturn]] static void refuse(const std::string& fault) {
    fail_machine("the planner's drafts are at fault: " + fault);
  }

  const ExprPool& pool_;
  const Storage& storage_;
  std::vector<bool> filled_;
};

}  // namespace

void check_drafts(const Problem& problem, const Drafts& drafts) {
  DraftChecker checker(problem, drafts.storage);
  for (const HostDraft& task : drafts.host_tasks) {
    checker.compute({task.element});
    if (task.result != no_buffer) checker.write(task.result);
  }
  for (const auto& step : drafts.steps) {
    if (const Draft* draft = std::get_if<Draft>(&step)) {
      for (const Draft::Total& total : draft->totals) checker.write(total.buffer);
      checker.compute(draft->values());
      for (const BufferId buffer : draft->written()) checker.write(buffer);
    } else {
      const auto& algorithm = std::get<AlgorithmDraft>(step);
      for (const BufferId buffer : algorithm.reads) checker.read(buffer);
      for (const BufferId buffer : algorithm.writes) checker.write(buffer);
    }
  }
}

}  // namespace perch::planner
