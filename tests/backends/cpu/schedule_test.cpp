// Pipelines reach the ramps, tiles, strips and rows. Results cannot show this, as the plain way
// gives the same; tests/python/test_cpu_schedules.py and test_cpu_rows.py check those.
#include <gmock/gmock.h>

#include <memory>
#include <vector>

#include "backends/cpu/kernel_runner.h"
#include "backends/cpu/strips/chains.h"
#include "core/base/text.h"
#include "tests/planner/placement_support.h"

namespace perch::cpu {
namespace {

const LoopSet& best_loops() { return *available_loop_sets().back(); }

// A plan for f32 `x`, with sizes and host values ready.
struct Planned {
  Planned(std::string_view formula, const Dims& shape)
      : plan(std::make_shared<const Plan>(
            test::plan_of(test::graph_from_text(fmt::format(
                              "pipeline.outputs = ['y']\ninputs.x = 'f32'\nnodes.y = '{}'\n"
                              "tables.t = {{ expr = 'i + 1', type = 'f32', size = 9 }}",
                              formula)),
                          find_target("cpu"), {}, {shape}))),
        host(plan),
        addresses(plan->buffers.size()) {
    const View x{nullptr, Type::f32, shape};
    EXPECT_TRUE(host.bind_shapes({&x, 1}));
    host.refresh(std::vector<ParameterValue>(1));
  }

  std::shared_ptr<const Plan> plan;
  HostState host;
  std::vector<void*> addresses;
};

// How many steps do not run in a chain.
std::size_t whole_steps(std::string_view formula, const Dims& shape) {
  const Planned planned(formula, shape);
  const Plan& plan = *planned.plan;
  std::size_t whole = plan.steps.size();
  for (const Chain& chain : find_chains(planned.host, Scheduler(1), [&](std::size_t kernel) {
         return KernelRunner(plan.kernels[kernel], best_loops(), plan.target)
             .count_units(planned.host, planned.addresses);
       })) {
    whole -= chain.links.size();
  }
  return whole;
}

TEST(CpuStrips, StepsThatReadNearbyRowsFormOneChain) {
  for (const char* formula : {"fir(fir(x, t), t, axis=-2)",
                              "x / sum(x - max(x, axis=-1, keepdims=True), axis=-1, keepdims=True)",
                              "gaussian_filter(x, 2, axes=[-2, -1])", "cumsum(x * x, axis=-1) + 1",
                              "reshape(stack([x, -x], axis=-1), [-1])"}) {
    for (const Dims& shape : {Dims{4001, 1003}, Dims{2, 40'001, 53}}) {
      EXPECT_EQ(whole_steps(formula, shape), 0U) << formula;
    }
  }
}

TEST(CpuStrips, StepsThatReadAnywhereRunWhole) {
  for (const char* formula : {"x - mean(x, axis=0)", "x / max(x)", "fir(x, t)[i32(x), i32(x)]"}) {
    EXPECT_EQ(whole_steps(formula, {4001, 1003}), 2U) << formula;
  }
}

std::size_t elements_transposed = 0;
std::size_t positions_counted = 0;
std::size_t elements_gathered = 0;
std::size_t elements_compared = 0;

// Runs the only kernel, on zeros.
void run_and_count(std::string_view formula, const Dims& shape) {
  Planned planned(formula, shape);
  std::vector<std::vector<Word>> memory(planned.addresses.size());
  for (std::size_t id = 0; id < memory.size(); ++id) {
    memory[id].resize(planned.host.size(planned.plan->buffers[id].count));
    planned.addresses[id] = memory[id].data();
  }
  LoopSet loops = best_loops();
  loops.transpose = [](void* out, const void* in, std::size_t bytes, const TransposeArgs& args) {
    elements_transposed += args.rows * args.columns;
    best_loops().transpose(out, in, bytes, args);
  };
  loops.count = [](void* out, Word start, Word step, std::size_t bytes, std::size_t n) {
    positions_counted += n;
    best_loops().count(out, start, step, bytes, n);
  };
  loops.find_loop = [](Prim prim, Type type, Type operand) -> Loop {
    if (prim != Prim::load && prim != Prim::lt) return best_loops().find_loop(prim, type, operand);
    return [](void* out, const Value& a, const Value& b, const Value& c, std::size_t n,
              const Operation& operation) {
      (operation.prim == Prim::load ? elements_gathered : elements_compared) += n;
      best_loops().find_loop(operation.prim, operation.type, operation.operand)(out, a, b, c, n,
                                                                                operation);
    };
  };
  elements_transposed = positions_counted = elements_gathered = elements_compared = 0;
  Scheduler scheduler(1);
  ASSERT_EQ(planned.plan->kernels.size(), 1U);
  KernelRunner(planned.plan->kernels[0], loops, planned.plan->target)
      .run(planned.host, planned.addresses, scheduler);
}

TEST(CpuTiles, ACrosswiseArrayIsTransposedOnce) {
  for (const char* formula : {"transpose(x) + 1", "sum(x, axis=1)", "argmax(x, axis=1)"}) {
    run_and_count(formula, {1500, 13});
    EXPECT_EQ(elements_transposed, 1500U * 13) << formula;
  }
}

TEST(CpuRamps, PositionsAreWrittenOutOnlyNearTheEndsOfRows) {
  for (const char* formula :
       {"x[index(x, 0) - 1, index(x, 1) + 1]", "fir(x, t)", "fir(x, t[:5], axis=0)",
        "concatenate([x[:, 1:], x[:, :1]], axis=1)"}) {
    run_and_count(formula, {10, 5001});
    EXPECT_LT(positions_counted, 2000U) << formula;
  }
}

TEST(CpuRows, BordersAndResizesGatherNoElement) {
  for (const char* formula :
       {"correlate1d(x, t)", "median_filter(x, 3, mode=\"wrap\")", "x[:, index(x[0]) * 2 // 3] - x",
        "correlate_nd(x, reshape(t, [3, 3]), mode=\"constant\")"}) {
    run_and_count(formula, {500, 700});
    EXPECT_LT(elements_gathered + elements_compared + positions_counted, 500U * 700 / 20)
        << formula;
  }
}

TEST(CpuRows, AWarpTestsNoBorderInsideTheImage) {
  run_and_count("warp_affine(x, [[2, 0.01, -30], [0.01, 2, -30]], [500, 700])", {500, 700});
  EXPECT_GE(elements_gathered, 4U * 500 * 700);
  EXPECT_EQ(elements_compared, 0U);
}

}  // namespace
}  // namespace perch::cpu
