#include "planner/kernels/assemble/assemble.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "core/ir/analysis/linearize.h"
#include "core/ir/generated.h"
#include "core/ir/native/native_op.h"
#include "planner/kernels/assemble/kernel_assembly.h"
#include "planner/kernels/assemble/overwrites.h"
#include "planner/kernels/assemble/pins.h"

namespace perch::planner {
namespace {

class PlanAssembler {
 public:
  PlanAssembler(const Problem& problem, const Drafts& drafts)
      : problem_(problem), pool_(problem.pool), drafts_(drafts), storage_(drafts.storage) {}

  Plan run() {
    add_buffers();
    for (const HostDraft& task : drafts_.host_tasks) add_host_task(task);
    for (const auto& step : drafts_.steps) {
      std::visit([&](const auto& draft) { add_step(draft); }, step);
    }
    add_guards();
    add_notes();
    return std::move(plan_);
  }

 private:
  void add_buffers() {
    for (BufferId id{}; id < storage_.count(); ++id) {
      Buffer& buffer = plan_.buffers.emplace_back(storage_[id]);
      for (const Size& extent : storage_.shape_of(id)) buffer.shape.push_back(sizes_[extent]);
      buffer.count = sizes_[element_count(storage_.shape_of(id))];
    }
  }

  // Scalars that earlier tasks have computed are read back rather than computed again.
  void add_host_task(const HostDraft& draft) {
    HostTask task{
        .count = draft.count, .result = draft.result, .failure = draft.failure, .span = draft.span};
    const IsLeaf computed_before = [&](ExprId id) { return host_scalars_.contains(id); };
    const auto finish = [&](ExprId id, Instruction& step, Program& program) {
      if (computed_before(id)) {
        const auto zero = next_id<Register>(program);
        program.push_back({.prim = Prim::constant});
        step = {Prim::load,
                step.type,
                {zero, no_register, no_register},
                static_cast<Word>(host_scalars_.at(id))};
      } else if (pool_[id].is_size_formula() && step.prim != Prim::constant) {
        sizes_.read(id, step, program);
        task.reads_sizes = true;
      }
      if (step.prim == Prim::load) task.reads.push_back(static_cast<BufferId>(step.immediate));
    };
    task.program = linearize(pool_, {draft.element}, computed_before, finish).program;
    std::sort(task.reads.begin(), task.reads.end());
    task.reads.erase(std::unique(task.reads.begin(), task.reads.end()), task.reads.end());
    plan_.host_tasks.push_back(std::move(task));
    if (drafts_.host_values.contains(draft.element) &&
        drafts_.host_values.at(draft.element) == draft.result) {
      host_scalars_[draft.element] = draft.result;
    }
  }

  void add_step(const Draft& draft) {
    Kernel kernel = assemble_kernel(problem_, storage_, draft, plan_, sizes_);
    Step step{.index = plan_.kernels.size(), .setup = storage_.is_steady(draft.written().front())};
    for (const Operand& operand : kernel.operands) {
      (operand.written ? step.writes : step.reads).push_back(operand.buffer);
    }
    plan_.steps.push_back(std::move(step));
    plan_.kernels.push_back(std::move(kernel));
  }

  void add_step(const AlgorithmDraft& draft) {
    const ExprNode& node = pool_[draft.id];
    Shape rows = pool_[node.args[0]].shape;
    const Size row_length = rows.empty() ? 1 : rows.back();
    if (!rows.empty()) rows.pop_back();

    using Kind = Algorithm::Kind;
    Algorithm algorithm{.kind = node.prim == Prim::scan       ? Kind::scan
                                : node.prim == Prim::sort     ? Kind::sort
                                : node.prim == Prim::ranked   ? Kind::select
                                : node.prim == Prim::top      ? Kind::top
                                : node.prim == Prim::callback ? Kind::callback
                                                              : Kind::compress,
                        .op = problem_.owner_name(node.owner),
                        .source = draft.reads[0],
                        .result = draft.writes[0],
                        .rows = sizes_[element_count(rows)],
                        .row_length = sizes_[row_length]};
    Step step{.is_kernel = false,
              .index = plan_.algorithms.size(),
              .setup = storage_.is_steady(algorithm.result),
              .reads = draft.reads,
              .writes = draft.writes};
    if (algorithm.kind == Kind::scan) algorithm.combiner = combiner_of(node);
    if (algorithm.kind == Kind::callback) {
      describe_callback(draft, algorithm);
    } else if (draft.reads.size() > 1) {
      algorithm.picks = draft.reads[1];
    }
    if (algorithm.kind == Kind::compress) {
      length_buffers_.emplace(node.args[1], algorithm.result);
      plan_.notes.push_back(
          fmt::format("the run waits for the device at {}, to learn the length of its result",
                      quote(algorithm.op)));
    }
    plan_.steps.push_back(std::move(step));
    plan_.algorithms.push_back(std::move(algorithm));
  }

  void describe_callback(const AlgorithmDraft& draft, Algorithm& algorithm) {
    const ExprNode& node = pool_[draft.id];
    algorithm.native = pool_.natives()[parts_of_callback(node).op];
    for (const auto* buffers : {&draft.reads, &draft.writes}) {
      for (const BufferId buffer : *buffers) {
        Algorithm::Array array{buffer};
        for (const Size& extent : pool_[node.args[algorithm.arrays.size()]].shape) {
          array.shape.push_back(sizes_[extent]);
        }
        algorithm.arrays.push_back(std::move(array));
      }
    }
  }

  // A guard that dead nodes left on an unused input, or on a length that no step finds, is dropped.
  // Formulas share their parts, so each is judged once, by the `earlier` answers.
  [[nodiscard]] bool concerns_the_run(const ExprNode& node,
                                      const std::vector<bool>& earlier) const {
    if (is_generated(node)) return true;
    if (node.prim == Prim::extent) return plan_.ports[port_of(node.immediate)].used;
    if (node.prim == Prim::length && !length_buffers_.contains(node.immediate)) return false;
    return std::ranges::all_of(node.args, [&](ExprId arg) { return earlier[arg]; });
  }

  void add_guards() {
    std::vector<bool> matters(pool_.count());
    for (ExprId id{}; id < std::ssize(matters); ++id)
      matters[id] = concerns_the_run(pool_[id], matters);
    for (const ExprId guard : pool_.guards()) {
      if (matters[guard]) plan_.guards.push_back(static_cast<Register>(sizes_[guard]));
    }
    for (Instruction& step : plan_.sizes) {
      if (step.prim == Prim::length) step.immediate = length_buffers_[step.immediate];
    }
  }

  void add_notes() {
    constexpr std::size_t most_listed = 8;
    std::vector<std::string> dead;
    for (const TypedNode& node : problem_.typed.nodes) {
      if (!node.live) dead.push_back(quote(node.name));
    }
    if (dead.empty()) return;
    if (dead.size() > most_listed) {
      dead[most_listed] = fmt::format("and {} more", dead.size() - most_listed);
      dead.resize(most_listed + 1);
    }
    plan_.notes.push_back("dropped, because no output depends on them: " + join(dead, ", "));
  }

  const Problem& problem_;
  ExprPool& pool_;
  const Drafts& drafts_;
  const Storage& storage_;
  Plan plan_{.name = problem_.typed.name,
             .target = problem_.target,
             .fast_math = problem_.typed.fast_math,
             .size_class = problem_.size_class,
             .ports = storage_.ports(),
             .input_count = problem_.typed.inputs.size(),
             .frozen = {drafts_.frozen.begin(), drafts_.frozen.end()},
             .intermediates = drafts_.intermediates,
             .notes = problem_.typed.notes,
             .warnings = problem_.typed.warnings};
  SizeProgram sizes_{pool_, plan_};
  std::unordered_map<ExprId, BufferId> host_scalars_;
  std::unordered_map<Word, BufferId> length_buffers_;  // by the immediate of a `length`
};

}  // namespace

Plan assemble(const Problem& problem, const std::vector<Traits>& traits, const Drafts& drafts) {
  Plan plan = find_safe_overwrites(problem.pool, drafts, PlanAssembler(problem, drafts).run());
  plan.needs_alignment = std::ranges::any_of(plan.kernels, [](const Kernel& kernel) {
    const auto has_aligned = [](const std::vector<WindowBody::Run>& runs) {
      return std::ranges::any_of(runs, &WindowBody::Run::is_aligned);
    };
    return kernel.window &&
           (has_aligned(kernel.window->reads) || has_aligned(kernel.window->writes));
  });
  return settle_pins(problem, traits, drafts, std::move(plan));
}

}  // namespace perch::planner
