#include "planner/kernels/steps.h"

#include <algorithm>

#include "core/base/text.h"

namespace perch::planner {

void StepList::add(Step step, bool may_be_setup) {
  const std::vector<Buffer>& buffers = planning_.plan.buffers;
  step.setup = may_be_setup &&
               std::all_of(step.reads.begin(), step.reads.end(),
                           [&](BufferId id) { return planning_.steady[id]; }) &&
               std::all_of(step.writes.begin(), step.writes.end(), [&](BufferId id) {
                 return buffers[id].origin == Buffer::Origin::device;
               });
  for (const BufferId written : step.writes) planning_.steady[written] = step.setup;
  planning_.plan.steps.push_back(std::move(step));
  read_in_place_.emplace_back();
}

void StepList::add_kernel(Kernel kernel, const std::set<BufferId>& read_elsewhere) {
  Step step{.index = planning_.plan.kernels.size()};
  for (const Operand& operand : kernel.operands) {
    (operand.written ? step.writes : step.reads).push_back(operand.buffer);
  }
  add(step, true);
  if (kernel.form == Kernel::Form::flat) {
    for (const BufferId read : step.reads) {
      if (!read_elsewhere.contains(read)) read_in_place_.back().insert(read);
    }
  }
  planning_.plan.kernels.push_back(std::move(kernel));
}

void StepList::add_algorithm(const Homes& homes, const Root& root) {
  const ExprPool& pool = planning_.pool;
  const ExprNode& node = pool[root.id];
  const auto home_of = [&](std::size_t position) {
    return homes.buffers.at(behind_reshapes(pool, node.args[position]));
  };
  Shape rows = pool[node.args[0]].shape;
  const Size row_length = rows.empty() ? 1 : rows.back();
  if (!rows.empty()) rows.pop_back();

  using Kind = Algorithm::Kind;
  Algorithm algorithm{.kind = node.prim == Prim::scan   ? Kind::scan
                              : node.prim == Prim::sort ? Kind::sort
                                                        : Kind::compress,
                      .op = planning_.owner_name(node.owner),
                      .source = home_of(0),
                      .result = root.buffer,
                      .rows = planning_.size_register(element_count(rows)),
                      .row_length = planning_.size_register(row_length)};
  Step step{.is_kernel = false,
            .index = planning_.plan.algorithms.size(),
            .reads = {algorithm.source},
            .writes = {root.buffer}};
  if (algorithm.kind == Kind::scan) algorithm.combiner = combiner_of(node);
  if (algorithm.kind == Kind::compress) {
    algorithm.mask = step.reads.emplace_back(home_of(1));
    planning_.plan.notes.push_back(cat("the run waits for the device at ", quote(algorithm.op),
                                       ", to learn the length of its result"));
  }
  add(std::move(step), algorithm.kind != Kind::compress);
  planning_.plan.algorithms.push_back(std::move(algorithm));
}

void StepList::find_safe_overwrites() {
  Plan& plan = planning_.plan;
  std::vector<std::ptrdiff_t> last_read(plan.buffers.size(), -1);
  std::vector<std::ptrdiff_t> written(plan.buffers.size(), -1);
  for (std::ptrdiff_t at = 0; at < std::ssize(plan.steps); ++at) {
    for (const BufferId buffer : plan.steps[at].reads) last_read[buffer] = at;
    for (const BufferId buffer : plan.steps[at].writes) written[buffer] = at;
  }
  for (std::size_t output = plan.input_count; output < plan.ports.size(); ++output) {
    const BufferId target = plan.ports[output].buffer;
    for (std::size_t input = 0; input < plan.input_count; ++input) {
      const BufferId source = plan.ports[input].buffer;
      if (size_of(plan.buffers[source].type) != size_of(plan.buffers[target].type) ||
          sample_of(planning_.shape_of(source)) != sample_of(planning_.shape_of(target))) {
        continue;
      }
      const std::ptrdiff_t step = written[target];
      if (last_read[source] < step ||
          (last_read[source] == step && read_in_place_[step].contains(source))) {
        plan.ports[output].may_overwrite.push_back(input);
      }
    }
  }
}

}  // namespace perch::planner
