#include "planner/kernels/assemble/window_body.h"

#include <algorithm>
#include <iterator>

namespace perch::planner {
namespace {

// Starts from the results, so that a delayed value is read before its successor is computed. The
// two can then share a register, and nothing moves between rows.
class ResultsFirst {
 public:
  explicit ResultsFirst(WindowBody& window)
      : window_(window), places_(window.body.size(), no_register) {}

  void reorder() {
    for (WindowBody::Run& run : window_.writes) {
      for (Register& result : run.results) result = place(result);
    }
    for (std::size_t next = 0; next < successors_.size(); ++next) place(successors_[next]);
    for (WindowBody::Delay& delay : window_.delays) delay.value = place(delay.value);
    window_.body = std::move(ordered_);
  }

 private:
  // The recursion is no deeper than a tile may have instructions.
  Register place(Register old) {
    if (old == no_register || places_[old] != no_register)
      return old == no_register ? old : places_[old];
    Instruction step = window_.body[old];
    for (Register& arg : step.args) arg = place(arg);
    if (step.prim == Prim::read && window_.taps[step.immediate].is_delayed) {
      successors_.push_back(window_.delays[window_.taps[step.immediate].source].value);
    }
    places_[old] = next_id<Register>(ordered_);
    ordered_.push_back(step);
    return places_[old];
  }

  WindowBody& window_;
  std::vector<Register> places_;  // in `ordered_`, of each instruction
  std::vector<Register> successors_;
  Program ordered_;
};

}  // namespace

WindowBody assemble_window(const ExprPool& pool, const WindowDraft& draft, SizeProgram& sizes,
                           const Finish& finish) {
  const IsLeaf never = [](ExprId) { return false; };
  std::vector<ExprId> starts;
  for (const auto* runs : {&draft.reads, &draft.writes}) {
    std::ranges::transform(*runs, std::back_inserter(starts), &WindowDraft::Run::start);
  }
  const Linear first = linearize(pool, starts, never, finish);
  const Linear body = linearize(pool, values_of(draft), never, finish);
  const auto placed = [&](const WindowDraft::Run& run) {
    WindowBody::Run copy{run.buffer,
                         first.registers.at(run.start),
                         sizes[run.row_stride],
                         run.column_stride,
                         run.length,
                         run.history,
                         run.is_aligned};
    for (const ExprId result : run.results) copy.results.push_back(body.registers.at(result));
    return copy;
  };
  WindowBody window{{WindowWalk(draft)}, first.program, body.program};
  std::ranges::transform(draft.reads, std::back_inserter(window.reads), placed);
  std::ranges::transform(draft.writes, std::back_inserter(window.writes), placed);
  for (const auto& [value, rows] : draft.delays)
    window.delays.push_back({body.registers.at(value), rows});
  ResultsFirst(window).reorder();
  return window;
}

}  // namespace perch::planner
