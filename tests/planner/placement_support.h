#pragma once
#include <gmock/gmock.h>

#include <algorithm>

#include "core/base/text.h"
#include "core/elaborate/elaborate.h"
#include "io/pipeline/pipeline_file.h"
#include "io/profile/profile.h"
#include "ops/builtin.h"
#include "planner/plan/check.h"
#include "planner/planner.h"

namespace perch::test {

inline Graph graph_from_text(const std::string& text) {
  return parse_graph(text, "test.toml", {}, builtin_ops());
}

inline Plan plan_of(const Graph& graph, const Target& target, const PlanRequest& request = {},
                    const std::vector<std::optional<Dims>>& shapes = {}) {
  return make_plan(elaborate(graph, shapes), target, request);
}

// Checks that the pieces of one memory space are aligned, apart, and inside its `used` bytes.
class SpaceChecker {
 public:
  void add(std::int64_t offset, std::int64_t bytes, std::int64_t alignment) {
    EXPECT_EQ(offset % alignment, 0);
    pieces_.emplace_back(offset, offset + bytes);
  }
  void check(std::int64_t used) {
    std::sort(pieces_.begin(), pieces_.end());
    std::int64_t end = 0;
    for (const auto& [first, last] : pieces_) {
      EXPECT_GE(first, end);
      end = last;
    }
    EXPECT_LE(end, used);
  }

 private:
  std::vector<std::pair<std::int64_t, std::int64_t>> pieces_;
};

inline void expect_sound_layout(const Kernel& kernel, const Plan& plan) {
  std::map<Placement, SpaceChecker> spaces;
  std::vector<int> pointers(kernel.operands.size());
  for (const Field& field : kernel.fields) {
    spaces[field.space].add(field.offset, 8, 8);
    if (field.kind == Field::Kind::pointer) ++pointers[field.index];
  }
  for (std::size_t index = 0; index < kernel.operands.size(); ++index) {
    const Operand& operand = kernel.operands[index];
    const Buffer& buffer = plan.buffers[operand.buffer];
    const bool in_block = operand.placement < Placement::shared;
    EXPECT_EQ(pointers[index], in_block ? 0 : 1);
    EXPECT_TRUE(!in_block || buffer.on_host());
    EXPECT_TRUE(!operand.placed || operand.written || !operand.reason.empty());
    if (operand.placement == Placement::global) continue;
    spaces[operand.placement].add(operand.offset, buffer.fixed_bytes,
                                  in_block ? static_cast<std::int64_t>(size_of(buffer.type)) : 16);
  }
  for (const Histogram& histogram : kernel.histograms) {
    if (histogram.shared_offset < 0) continue;
    spaces[Placement::shared].add(histogram.shared_offset, histogram.bins * 4, 4);
  }
  spaces[Placement::args].check(kernel.args_bytes);
  spaces[Placement::constant].check(kernel.constant_bytes);
  spaces[Placement::shared].check(kernel.shared_bytes);
}

inline void expect_within_budgets(const Plan& plan) {
  EXPECT_NO_THROW(check_plan(plan));
  const Limits& limits = plan.target.limits;
  for (const Kernel& kernel : plan.kernels) {
    expect_sound_layout(kernel, plan);
    const bool reduces = kernel.reduces();
    EXPECT_LE((kernel.args_bytes + 7) / 8 * 8, limits.args_bytes);
    EXPECT_LE(kernel.constant_bytes, limits.constant_bytes);
    EXPECT_LE(kernel.shared_bytes + (reduces ? 2048 : 0) +
                  (limits.args_in_shared ? kernel.args_bytes : 0),
              limits.shared_bytes);
    EXPECT_LE(kernel.launch.threads, limits.threads_per_block);
    EXPECT_TRUE(!reduces || kernel.schedule != Schedule::flat || kernel.launch.blocks_per_sm > 0);
    EXPECT_GT(kernel.microseconds, 0);
  }
}

}  // namespace perch::test
