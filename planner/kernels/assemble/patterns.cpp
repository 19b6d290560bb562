#include "planner/kernels/assemble/patterns.h"

#include <algorithm>

namespace perch::planner {
namespace {

// A guess at how often a user's device function reads a table: as an interpolation does.
constexpr double reads_a_call = 4;

// How a coordinate along `axis` varies within a warp.
Pattern pattern_along(const Draft& draft, std::size_t axis) {
  // The threads of a `columns` kernel lie along its kept axes, and those of `rows` along the rest.
  const bool columns = draft.teams.across;
  const std::size_t end = columns ? draft.kept_axes : draft.domain.size();
  if (axis >= end) return Pattern::warp_uniform;
  Size run = 1;
  for (std::size_t inner = axis + 1; inner < end; ++inner) run = run * draft.domain[inner];
  return is_shorter_than_warp(run) ? Pattern::sequential : Pattern::warp_uniform;
}

Pattern pattern_of(const Plan& plan, const Draft& draft, const Access& access) {
  Pattern pattern = Pattern::uniform;
  for (std::size_t axis = 0; axis < access.strides.size(); ++axis) {
    if (plan.fixed_size(access.strides[axis]) != 0)
      pattern = std::max(pattern, pattern_along(draft, axis));
  }
  return pattern;
}

void count_read(Operand& operand, Pattern pattern, double times) {
  if (pattern > operand.pattern) operand.reads = 0;
  operand.pattern = std::max(operand.pattern, pattern);
  if (pattern == operand.pattern) operand.reads += times;
}

// Under the window schedule, nearly all reads are those of the tiles.
void trace_reads(const Plan& plan, const Draft& draft, Kernel& kernel) {
  const Program& body = kernel.usual_body();
  std::vector<Pattern> patterns(body.size(), Pattern::uniform);
  const std::vector<double> times = executions(body);
  for (std::size_t at = 0; at < body.size(); ++at) {
    const Instruction& step = body[at];
    Pattern& pattern = patterns[at];
    for (const Register arg : step.args) {
      if (arg != no_register) pattern = std::max(pattern, patterns[arg]);
    }
    if (step.prim == Prim::coordinate) pattern = pattern_along(draft, step.immediate);
    if (step.prim == Prim::argument && is_all_of_table(body, step.args[0])) {
      pattern = Pattern::divergent;
      count_read(kernel.operands[body[step.args[0]].immediate], pattern,
                 reads_a_call * times[at] / kernel.usual_body_elements());
    }
    if (step.prim == Prim::loop_round) pattern = Pattern::swept;
    // A state takes in whatever its loop reads.
    if (step.prim == Prim::loop_state || step.prim == Prim::carried) pattern = Pattern::divergent;
    if (step.prim == Prim::read && kernel.window) pattern = Pattern::divergent;
    if (step.prim != Prim::load && (step.prim != Prim::read || kernel.window)) continue;
    auto operand = static_cast<std::int32_t>(step.immediate);
    if (step.prim == Prim::read) {
      operand = kernel.accesses[step.immediate].operand;
      pattern = pattern_of(plan, draft, kernel.accesses[step.immediate]);
    }
    if (is_all_of_table(body, static_cast<Register>(at))) continue;
    count_read(kernel.operands[operand], pattern, times[at] / kernel.usual_body_elements());
    if (pattern == Pattern::sequential) pattern = Pattern::divergent;
  }
}

// Elements of each operand that pass through memory for each element of the kernel.
std::vector<double> streamed_elements(const Plan& plan, const Draft& draft, const Kernel& kernel) {
  std::vector<double> streamed(kernel.operands.size(), 0);
  if (kernel.window) {
    for (const auto* runs : {&kernel.window->reads, &kernel.window->writes}) {
      for (const WindowBody::Run& run : *runs) {
        const double is_new =
            plan.fixed_size(run.row_stride) != 0 || draft.domain.size() == 1 ? 1 : 0;
        streamed[kernel.operand_of(run.buffer)] +=
            is_new * run.column_stride / kernel.usual_body_elements();
      }
    }
    return streamed;
  }
  for (const Access& access : kernel.accesses) {
    const bool broadcast =
        std::any_of(access.strides.begin(), access.strides.end(), [&](const SizeId& stride) {
          return plan.fixed_size(stride) == 0 &&
                 !draft.domain[&stride - access.strides.data()].is(1);
        });
    double& elements = streamed[access.operand];
    if (access.width > 0) {
      elements = std::max<double>(elements, access.width);
    } else if (!broadcast) {
      elements += 1;
    }
  }
  return streamed;
}

// However it is read, a table that the user declared has a place, and takes a pin.
bool is_users_table(const Problem& problem, const Buffer& buffer) {
  const std::vector<TypedParameter>& declared = problem.typed.parameters;
  return buffer.origin == Buffer::Origin::device &&
         std::any_of(declared.begin(), declared.end(),
                     [&](const TypedParameter& table) { return table.name == buffer.name; });
}

// The buffers that a recurrence reads or writes only at the start or the end of a segment.
std::set<BufferId> used_once(const ExprPool& pool, const Draft& draft, const Kernel& kernel) {
  std::set<BufferId> buffers;
  if (draft.carried.empty()) return buffers;
  for (const Operand& operand : kernel.operands) buffers.insert(operand.buffer);
  const Draft rounds = draft.only_rounds();
  for (const ExprId load : rounds.loads(pool)) buffers.erase(buffer_of(pool[load]));
  for (const BufferId written : rounds.written()) buffers.erase(written);
  return buffers;
}

}  // namespace

void find_patterns(const Problem& problem, const Storage& storage, const Plan& plan,
                   const Draft& draft, Kernel& kernel) {
  trace_reads(plan, draft, kernel);

  const std::vector<double> streamed = streamed_elements(plan, draft, kernel);
  const std::set<BufferId> seldom = used_once(problem.pool, draft, kernel);
  for (std::size_t index = 0; index < kernel.operands.size(); ++index) {
    Operand& operand = kernel.operands[index];
    const Buffer& buffer = storage[operand.buffer];
    const bool small_result = !operand.written && buffer.origin != Buffer::Origin::input &&
                              buffer.fixed_bytes >= 0 &&
                              (streamed[index] == 0 || is_users_table(problem, buffer)) &&
                              storage.is_dense(operand.buffer);
    operand.placed = buffer.on_host() || small_result;
    if (operand.placed || buffer.in_registers || seldom.contains(operand.buffer)) continue;
    const double elements =
        std::max(streamed[index], operand.pattern == Pattern::divergent ? 1.0 : 0.0);
    kernel.typical_bytes +=
        kernel.typical_count * elements * static_cast<double>(size_of(buffer.type));
  }
}

}  // namespace perch::planner
