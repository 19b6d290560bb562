#include "runtime/streaming/pass/pass_runners.h"

#include <algorithm>

#include "planner/chunks/chunk_size.h"
#include "runtime/ports/staging.h"

namespace perch::streaming {

PassRunners::PassRunners(const SharedState& shared, const ChunkPlan& chunks, const ChunkPass& pass)
    : shared_(shared), chunks_(chunks), pass_(pass), workers_(chunks.buffers), plans_{pass.plan} {
  const auto is_cut = [&](std::size_t input) { return chunks.inputs[input].is_cut(); };
  if (&pass != &chunks.epilogue && std::ranges::none_of(pass.inputs, is_cut)) {
    planned_rows_.push_back(chunks.rows_held(pass));
  }
}

PlanRunner& PassRunners::bind(int worker, std::span<const View> inputs, std::int64_t rows) {
  const std::lock_guard lock(mutex_);
  // The whole graph has given its warnings, on the caller's thread.
  const PlanRunner::Settings settings{.parameters = chunks_.parameter_count(), .warns = false};
  std::list<PlanRunner>& runners = workers_[worker].runners;
  auto known = runners.begin();
  for (std::size_t at = 0; at < plans_.size(); ++at, ++known) {
    if (known == runners.end()) known = runners.emplace(known, shared_, plans_[at], settings);
    const bool has_rows = planned_rows_.empty() || planned_rows_[at] == rows;
    if (has_rows && known->bind_shapes(inputs)) return *known;
  }
  plans_.push_back(
      std::make_shared<Plan>(plan_pass(chunks_, pass_, rows, pass_.plan->target, shared_.request)));
  if (!planned_rows_.empty()) planned_rows_.push_back(rows);
  PlanRunner& runner = runners.emplace_back(shared_, plans_.back(), settings);
  if (!runner.bind_shapes(inputs)) fail_machine("internal error: a pass does not fit its chunk");
  return runner;
}

void PassRunners::run(int worker, PlanRunner& runner, std::span<const View> arrays,
                      std::span<const ParameterValue> values,
                      const ChunkBounds<std::int64_t>& bounds, Stream stream) {
  for (std::size_t at = 0; at < values.size(); ++at) runner.set_value(at, values[at]);
  Worker& own = workers_[worker];
  own.bounds = bounds;
  const std::uint64_t version = ++own.bounds_version;
  runner.set_value(chunks_.bounds.first, {&own.bounds.first, version});
  runner.set_value(chunks_.bounds.own, {&own.bounds.own, version});
  runner.set_value(chunks_.bounds.end, {&own.bounds.end, version});
  runner.set_value(chunks_.bounds.next, {&own.bounds.next, version});

  const Device& device = shared_.device;
  if (std::ranges::any_of(arrays, [&](const View& each) { return needs_staging(device, each); })) {
    return run_staged(device, runner, arrays, stream);
  }
  std::vector<void*> addresses;
  addresses.reserve(arrays.size());
  for (const View& array : arrays) addresses.push_back(array.data);
  runner.run(addresses, stream);
}

}  // namespace perch::streaming
