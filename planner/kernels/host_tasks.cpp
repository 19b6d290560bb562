#include "planner/kernels/host_tasks.h"

#include <map>
#include <unordered_set>
#include <utility>

#include "planner/kernels/host_values.h"
#include "planner/kernels/lower.h"

namespace perch::planner {
namespace {

class HostTaskWriter {
 public:
  HostTaskWriter(const Problem& problem, const ArraySchedule& schedule, Drafts& drafts)
      : problem_(problem), schedule_(schedule), drafts_(drafts) {}

  void run() {
    std::vector<ExprId> arrays;
    for (const auto& [array, buffer] : drafts_.host_values) arrays.push_back(array);
    add_checks();
    add_arrays(std::move(arrays));
  }

 private:
  // Appends the arrays that the task reads from the host to `reads`.
  HostDraft task_for(ExprId array, std::vector<ExprId>& reads) {
    const Shape& shape = problem_.pool[array].shape;
    Lowering lowering(problem_, schedule_, drafts_, Lowering::on_host);
    const ExprId flat = problem_.pool.scalar(Prim::coordinate, Type::i64, {});
    const ExprId element = lowering.element(array, lowering.unravel(flat, shape));
    reads.insert(reads.end(), lowering.host_arrays.begin(), lowering.host_arrays.end());
    return {element, element_count(shape).sample()};
  }

  void add_checks() {
    std::unordered_set<ExprId> checked;
    for (const Requirement& requirement : problem_.pool.requirements()) {
      const bool dead = requirement.owner >= 0 && !problem_.typed.nodes[requirement.owner].live;
      if (dead || schedule_.traits[requirement.condition].needs_device ||
          !is_fixed(problem_.pool[requirement.condition].shape) ||
          !checked.insert(requirement.condition).second) {
        continue;
      }
      std::vector<ExprId> reads;
      HostDraft task = task_for(requirement.condition, reads);
      task.failure = requirement.message;
      task.span = problem_.owner_span(requirement.owner);
      add_arrays(std::move(reads));
      add_host_task(problem_, drafts_, std::move(task));
    }
  }

  // With those that they read, which have smaller ids and so come first.
  void add_arrays(std::vector<ExprId> pending) {
    std::map<ExprId, HostDraft> tasks;
    while (!pending.empty()) {
      const ExprId array = pending.back();
      pending.pop_back();
      if (added_.insert(array).second) tasks[array] = task_for(array, pending);
    }
    for (auto& [array, task] : tasks) {
      task.result = drafts_.host_values.at(array);
      add_host_task(problem_, drafts_, std::move(task));
    }
  }

  const Problem& problem_;
  const ArraySchedule& schedule_;
  Drafts& drafts_;
  std::unordered_set<ExprId> added_;
};

}  // namespace

Drafts add_host_tasks(const Problem& problem, const ArraySchedule& schedule, Drafts drafts) {
  HostTaskWriter(problem, schedule, drafts).run();
  return drafts;
}

}  // namespace perch::planner
