#include "runtime/streaming/device_choice.h"

#include <algorithm>
#include <cmath>

#include "core/base/system/cores.h"
#include "core/base/text.h"
#include "core/ir/loop.h"
#include "core/ir/native/native_op.h"
#include "core/ir/walk.h"
#include "io/profile/profile.h"
#include "planner/cost/arithmetic.h"

namespace perch::streaming {
namespace {

// Orders of magnitude are all that the choice needs.
constexpr double gpu_start_seconds = 0.5;
constexpr double transfer_bytes_per_second = 20e9;
constexpr double additions_per_core_second = 4e9;

double elements_in(const Shape& shape) {
  double count = 1;
  for (const Size& size : shape) count *= static_cast<double>(size.sample());
  return count;
}

// The work of one run on the CPU, in f32 additions. It is infinite if the CPU cannot do it.
double additions_in(const TypedGraph& typed) {
  const ExprPool& pool = *typed.pool;
  std::vector<ExprId> outputs;
  outputs.reserve(typed.outputs.size());
  for (const TypedOutput& output : typed.outputs) outputs.push_back(output.expr.id());
  const Target cpu = find_target("cpu");
  double additions = 0;
  for (const ExprId id : reachable(pool, outputs)) {
    const ExprNode& node = pool[id];
    if (const NativeOp* op = native_of(pool, node); op != nullptr && !op->has_twin())
      return HUGE_VAL;
    const bool reduces = node.prim == Prim::reduce || node.prim == Prim::bincount;
    additions += elements_in(reduces ? pool[node.args[0]].shape : node.shape) *
                 planner::instruction_cost(node.prim, node.type, cpu) * executions(pool, id);
  }
  return additions;
}

double bytes_to_transfer(const TypedGraph& typed) {
  double bytes = 0;
  const auto add = [&](const Expr& port) {
    bytes += elements_in(port.shape()) * static_cast<double>(size_of(port.type()));
  };
  for (const TypedInput& input : typed.inputs) add(input.expr);
  for (const TypedOutput& output : typed.outputs) add(output.expr);
  return bytes;
}

}  // namespace

bool may_stay_on_cpu(const SharedState& shared) {
  return lower_case(shared.options.device) == "auto" && !shared.uses_thrust;
}

bool repays_gpu(const TypedGraph& typed, int threads, std::int64_t runs) {
  const double cores = threads > 0 ? threads : usable_core_count();
  const double saved = additions_in(typed) / (cores * additions_per_core_second) -
                       bytes_to_transfer(typed) / transfer_bytes_per_second;
  return saved * static_cast<double>(runs) > gpu_start_seconds;
}

}  // namespace perch::streaming
