
#include "planner/cost/tabulation_cost.h"
#include "planner/plan/costs.h"
#include "runtime/inspect/inspect.h"
#include "runtime/measure/fit.h"
#include "runtime/measure/probe.h"
#include "tests/planner/placement_support.h"

namespace perch {
namespace {

using measure::Probe;
using testing::HasSubstr;

constexpr std::int64_t long_array = 1 << 26;

Plan plan_probe(const Probe& probe, const Target& target, const PlanRequest& request = {}) {
  Plan plan =
      test::plan_of(measure::probe_graph(probe), target, request, {measure::probe_shape(probe)});
  test::expect_within_budgets(plan);
  return plan;
}

Plan plan_probe(const Probe& probe, const char* arch, const PlanRequest& request = {}) {
  return plan_probe(probe, find_target(arch), request);
}

const Operand& operand_named(const Plan& plan, std::string_view name) {
  for (const Kernel& kernel : plan.kernels) {
    for (const Operand& operand : kernel.operands) {
      if (plan.buffers[operand.buffer].name == name) return operand;
    }
  }
  fail(fmt::format("no kernel reads {}", name));
}

Placement place_of_table(const Probe& probe, const char* arch, const PlanRequest& request = {}) {
  return operand_named(plan_probe(probe, arch, request), "t0").placement;
}

std::string pin_refusal(const Probe& probe, const char* arch, Placement pin,
                        PlanRequest request = {}) {
  request.pins["t0"] = pin;
  try {
    plan_probe(probe, arch, request);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Placing, AHoistedScalarFollowsTwoPointersAndTheLength) {
  const Plan plan = test::plan_of(test::graph_from_text(R"toml(
    pipeline.outputs = ["y"]
    inputs.x = "f32"
    uniforms.param = 2.0
    nodes.y = "x * sqrt(param + pi)")toml"),
                                  find_target("sm_90"), {});
  const Operand& value = operand_named(plan, "y.0");
  EXPECT_EQ(value.placement, Placement::args);
  EXPECT_EQ(value.offset, 24);
  EXPECT_EQ(plan.kernels[0].args_bytes, 28);
  EXPECT_EQ(plan.kernels[0].launch.vector_width, 4);
}

TEST(Placing, FollowsThePatternAndTheRateOfChange) {
  EXPECT_EQ(place_of_table({Pattern::divergent, {4096}, long_array}, "sm_90"), Placement::shared);
  EXPECT_EQ(place_of_table({Pattern::divergent, {1 << 17}, long_array}, "sm_90"),
            Placement::global);
  EXPECT_EQ(place_of_table({Pattern::divergent, {40000}, 4096}, "sm_90"), Placement::global);
  EXPECT_EQ(place_of_table({Pattern::warp_uniform, {1000}, long_array}, "sm_90"),
            Placement::constant);
  EXPECT_EQ(place_of_table({Pattern::swept, {8}, 4096, Changes::often}, "sm_90"), Placement::args);
}

TEST(Placing, ArgumentsCostMoreOnTheFirstArchitecture) {
  const Probe scale{Pattern::uniform, {1}, long_array, Changes::rarely};
  EXPECT_EQ(place_of_table(scale, "sm_90"), Placement::args);
  EXPECT_EQ(place_of_table(scale, "sm_13"), Placement::constant);
}

TEST(Placing, TablesCompeteForSharedMemory) {
  const Plan plan =
      plan_probe({Pattern::divergent, {30000, 8192}, long_array, Changes::rarely, 2}, "sm_86");
  EXPECT_EQ(operand_named(plan, "t0").placement, Placement::global);
  EXPECT_THAT(operand_named(plan, "t0").reason, HasSubstr("needs 120000 bytes"));
}

TEST(Placing, ElevenHundredUniformsSpillOnEveryArchitecture) {
  std::string uniforms;
  std::string nodes;
  for (int step = 1; step <= 1100; ++step) {
    uniforms += fmt::format("p{} = {}.0\n", step, step);
    nodes += fmt::format("n{} = 'n{} + p{}'\n", step, step - 1, step);
  }
  const Graph graph = test::graph_from_text(
      fmt::format("pipeline.outputs = ['n1100']\ninputs.n0 = 'f32'\n[uniforms]\n{}[nodes]\n{}",
                  uniforms, nodes));
  const std::vector<float> x{0, 1};
  for (const char* arch : {"sm_13", "sm_60", "sm_90"}) {
    Pipeline pipeline = make_pipeline(graph, {.device = "cpu", .arch = arch});
    test::expect_within_budgets(*plan_for(pipeline, {{"n0", view(x)}}));
    EXPECT_THAT(pipeline.run({{"n0", view(x)}})["n1100"].to_vector<float>(),
                testing::ElementsAre(605550, 605551));
  }
}

TEST(Placing, PointersSpillToTheConstantBlock) {
  const Plan plan =
      plan_probe({Pattern::divergent, std::vector<std::int64_t>(40, 5000), long_array}, "sm_13");
  EXPECT_EQ(plan.kernels[0].fields.back().space, Placement::constant);
}

TEST(Placing, AFullConstantBlockLeavesScalarsElsewhere) {
  const Graph graph = test::graph_from_text(R"toml(
    pipeline.outputs = ["y"]
    inputs.k = "i32"
    uniforms.a = { value = 2.0, changes = "rarely" }
    uniforms.b = { value = 1.0, changes = "rarely" }
    tables.t = { values = [0.0], type = "f32", place = "constant" }
    nodes.y = "t[k] * a + k * b")toml");
  Graph full = graph;
  full.parameters[2].value = Array(Type::f32, {16384});
  const Plan plan = test::plan_of(full, find_target("sm_13"), {.passes = {.hoist = false}});
  test::expect_within_budgets(plan);
  EXPECT_EQ(plan.kernels[0].constant_bytes, 65536);
}

TEST(Placing, AnImpossiblePinIsAnErrorAtTheValue) {
  const Probe table{Pattern::divergent, {16385}, long_array, Changes::often};
  EXPECT_THAT(pin_refusal(table, "sm_90", Placement::constant), HasSubstr("needs 65540 bytes"));
  EXPECT_THAT(pin_refusal(table, "sm_90", Placement::args), HasSubstr("probe:6:"));
  EXPECT_THAT(pin_refusal(table, "sm_75", Placement::shared), HasSubstr("65536 free"));
  const Probe scalar{Pattern::uniform, {1}, long_array, Changes::often};
  EXPECT_THAT(pin_refusal(scalar, "sm_90", Placement::args, {.capturable = true}),
              HasSubstr("captured"));
  EXPECT_NE(place_of_table(scalar, "sm_90", {.capturable = true}), Placement::args);
  EXPECT_EQ(pin_refusal(table, "cpu", Placement::shared), "accepted");
}

TEST(Placing, OnlyACostlyPinIsWarnedOf) {
  const Probe table{Pattern::divergent, {256}, long_array};
  const auto warnings = [&](const char* arch, Placement pin) {
    return plan_probe(table, arch, {.pins = {{"t0", pin}}}).warnings;
  };
  EXPECT_THAT(warnings("sm_90", Placement::constant),
              testing::ElementsAre(HasSubstr("times slower")));
  EXPECT_THAT(warnings("sm_90", Placement::global), testing::IsEmpty());
  EXPECT_THAT(warnings("cpu", Placement::constant), testing::IsEmpty());
}

TEST(Placing, AReductionIsLaunchedAlikeWhereverItsTableIs) {
  Graph graph = test::graph_from_text(R"toml(
    pipeline.outputs = ["total"]
    inputs.x = "f32"
    tables.t = { values = [0.0], type = "f32" }
    nodes.total = "sum(lut1d(x, t))")toml");
  graph.parameters[0].value = Array(Type::f32, {50000});
  const auto launch = [&](Placement pin) {
    const Launch chosen =
        test::plan_of(graph, find_target("sm_90"), {.pins = {{"t", pin}}}).kernels[0].launch;
    return std::tuple(chosen.threads, chosen.vector_width, chosen.vectors, chosen.blocks_per_sm);
  };
  EXPECT_EQ(launch(Placement::shared), launch(Placement::global));
}

TEST(Placing, ATableMustRepayItsFilling) {
  const Target target = find_target("sm_90");
  const auto gain = [&](double cost, double elements) {
    return planner::tabulation_gain({cost, 256, 1, Changes::often, elements, 2}, target);
  };
  EXPECT_GT(gain(200, 1 << 26), 0);
  EXPECT_LT(gain(200, 1 << 15), 0);
  EXPECT_LT(gain(2, 1 << 26), 0);
}

TEST(Fitting, FindsTheCostsThatMadeTheTimes) {
  const Target start = find_target("sm_90");
  Costs costs = *start.costs;
  costs.gigabytes_per_second /= 2;
  costs.constant_address *= 1.5;
  Target slower = start;
  slower.costs = std::make_shared<const Costs>(costs);

  std::vector<std::vector<measure::Observation>> groups(2);
  for (const Placement pin : {Placement::constant, Placement::global}) {
    for (const int group : {0, 1}) {
      const Plan plan = plan_probe({Pattern::divergent, {group == 0 ? 16 : 256}, long_array},
                                   slower, {.pins = {{"t0", pin}}});
      groups[group].push_back({plan, plan.kernels[0].microseconds});
    }
  }
  const measure::Fit fit = measure::fit_costs(start, groups);
  EXPECT_NEAR(fit.target.costs->gigabytes_per_second / costs.gigabytes_per_second, 1, 0.05);
  EXPECT_NEAR(fit.target.costs->constant_address / costs.constant_address, 1, 0.05);
  EXPECT_LT(fit.typical_error, 0.03);
}

}  // namespace
}  // namespace perch
