#include <filesystem>

#include "planner/explain/explain.h"
#include "planner/plan/costs.h"
#include "planner/plan/grid.h"
#include "planner/plan/listing.h"
#include "tests/planner/placement_support.h"

namespace perch {
namespace {

using testing::HasSubstr;

Target sm_90_with(double Costs::*key, double value) {
  Target target = find_target("sm_90");
  Costs costs = *target.costs;
  costs.*key = value;
  target.costs = std::make_shared<const Costs>(costs);
  return target;
}

// `y = formula`, of an input x of noise, a uniform p, and a table t of `entries`.
Plan launched(std::string_view formula, const Dims& shape, const Target& target,
              std::int64_t entries = 1, Type type = Type::f32) {
  const std::string text = fmt::format(R"toml(
    pipeline.outputs = ["y"]
    inputs.x = {{ type = "{}", smooth = false }}
    uniforms.p = 2.0
    tables.t = {{ expr = "sin(i)", size = {}, type = "f32" }}
    nodes.y = "{}")toml",
                                       type, entries, formula);
  Plan plan = test::plan_of(test::graph_from_text(text), target, {}, {shape});
  check_plan(plan);
  return plan;
}

Grid last_grid(const Plan& plan) { return planned_grid(plan, plan.kernels.back()); }

TEST(Launching, ElementwiseWorkMovesSixteenBytesAtATime) {
  const Plan plan = launched("x * p", {1 << 26}, find_target("sm_90"));
  const Kernel& kernel = plan.kernels.back();
  EXPECT_EQ(kernel.schedule, Schedule::flat);
  EXPECT_EQ(kernel.wide_arrays.size(), 2U);
  EXPECT_EQ(last_grid(plan).blocks, (1 << 26) / (256 * 4));
  const GridFormula blocks = launches_of(kernel).entries[0].blocks;
  EXPECT_EQ(blocks.value([](SizeId) { return 0; }, 132), 0);
  EXPECT_EQ(blocks.value([](SizeId) { return 257; }, 132), 2);
  EXPECT_THAT(plan_text({&plan, 1}), HasSubstr("flat, in 65,536 blocks; vectors of 4 for x, y"));
}

TEST(Launching, ArraysPastTheLimitAreReadByAddressAndStoresStayWide) {
  const Plan plan =
      launched("x[:-8] + x[4:-4] + x[8:]", {1 << 26}, sm_90_with(&Costs::wide_arrays, 2));
  const Kernel& kernel = plan.kernels.back();
  EXPECT_EQ(std::ranges::count(kernel.accesses, -1, &Access::wide_array), 1);
  EXPECT_GE(kernel.accesses[kernel.stores[0].access].wide_array, 0);
}

TEST(Launching, FewRowsAreSplitAndMergedByASecondLaunch) {
  const Plan few = launched("sum(x, axis=1)", {8, 1 << 20}, find_target("sm_90"));
  EXPECT_EQ(few.kernels.back().schedule, Schedule::rows);
  EXPECT_EQ(last_grid(few).splits, (1 << 20) / (256 * 16));
  EXPECT_EQ(last_grid(few).merge_blocks, 8);
  EXPECT_THAT(plan_text({&few, 1}), HasSubstr("each row in 256 splits"));
  EXPECT_THAT(plan_json({&few, 1}), HasSubstr(R"("schedule": "rows")"));
  EXPECT_THAT(plan_json({&few, 1}), HasSubstr(R"("splits": 256)"));

  const Grid many = last_grid(launched("sum(x, axis=1)", {1 << 20, 64}, find_target("sm_90")));
  EXPECT_EQ(many.blocks, (1 << 20) / (256 / 4));
  EXPECT_EQ(many.splits, 1);
  EXPECT_EQ(many.merge_blocks, 0);
}

TEST(Launching, TheProfileSetsTheGridOfAnAxisReduction) {
  const auto grid = [](std::string_view formula, const Dims& shape, const Target& target) {
    return last_grid(launched(formula, shape, target, 4096));
  };
  EXPECT_EQ(grid("sum(x, axis=1)", {8, 1 << 20}, sm_90_with(&Costs::axis_warps, 512)).splits, 8);
  EXPECT_EQ(
      grid("sum(x, axis=0)", {1 << 20, 8}, sm_90_with(&Costs::axis_single_threads, 2048)).splits,
      8);
  EXPECT_EQ(
      grid("sum(lut1d(x, t), axis=1)", {1 << 16, 1024}, sm_90_with(&Costs::axis_blocks, 77)).blocks,
      77);
}

TEST(Launching, OnlyLongLoopsStayLoopsAndAVectorSharesThem) {
  const Plan few = launched("poly(x, t)", {1 << 26}, find_target("sm_90"), 20);
  EXPECT_TRUE(few.kernels.back().long_loops.empty());
  EXPECT_FALSE(few.kernels.back().launch.shares_loops);

  const Plan many =
      launched("poly(x, t)", {1 << 26}, sm_90_with(&Costs::long_loop_unrolled, 4), 99);
  EXPECT_THAT(many.kernels.back().long_loops, testing::ElementsAre(testing::Pair(testing::_, 4)));
  EXPECT_TRUE(many.kernels.back().launch.shares_loops);
}

TEST(Launching, ThePlanesOfACubeShareOneBody) {
  const Plan plan = launched("lut3d(x, reshape(t, [33, 33, 33, 3]))", {1 << 24, 3},
                             find_target("sm_90"), std::int64_t{33} * 33 * 33 * 3);
  const Kernel& kernel = plan.kernels.back();
  const auto loads = [](const Program& body) {
    return std::ranges::count(body, Prim::load, &Instruction::prim);
  };
  EXPECT_EQ(kernel.parts, 3);
  EXPECT_EQ(loads(kernel.body), 3 * loads(kernel.gpu_body()));
}

TEST(Launching, AKernelStartsWhileItsTableIsFilledOnlyFromHopperOn) {
  for (const char* arch : {"sm_89", "sm_90"}) {
    const Plan plan =
        launched("u8(log(x * p + 1) ** 2.2)", {1 << 26}, find_target(arch), 1, Type::u8);
    ASSERT_EQ(plan.kernels.size(), 2U);
    EXPECT_EQ(plan.kernels[0].launch.lets_next_start, plan.target.capability == 90);
    EXPECT_EQ(plan.kernels[1].launch.starts_early, plan.target.capability == 90);
  }
}

TEST(Listing, AProgramHasALineForEachInstruction) {
  const Program program{{.prim = Prim::read, .type = Type::f32},
                        {.type = Type::f32, .immediate = to_word(0.1F)},
                        {Prim::mul, Type::f32, {Register{0}, Register{1}, no_register}}};
  EXPECT_EQ(program_listing(program),
            "%0 = read f32 [0]\n%1 = constant f32 0.1\n%2 = mul f32 %0, %1\n");
}

TEST(Listing, EachFormOfAPlanPrints) {
  const Plan plan = launched("x * sqrt(p)", {1 << 26}, find_target("sm_90"));
  EXPECT_THAT(kernels_listing(plan), HasSubstr("host task \"y.0\""));
  EXPECT_THAT(kernels_listing(plan), HasSubstr("= mul f32"));
  EXPECT_THAT(placement_listing(plan), HasSubstr("\"y.0\": args +24"));
  EXPECT_THAT(launch_listing(plan), HasSubstr("vector_width 4"));
}

TEST(Checking, NamesEachKindOfFault) {
  const Plan sound = launched("x * p", {1 << 26}, find_target("sm_90"));
  const auto fault = [&](const auto& damage) -> std::string {
    Plan plan = sound;
    damage(plan, plan.kernels[0]);
    try {
      check_plan(plan);
    } catch (const Error& error) {
      return error.what();
    }
    return "none";
  };
  EXPECT_THAT(fault([](Plan&, Kernel& k) { k.body.back().args[0] = k.stores[0].value; }),
              HasSubstr("before it is computed"));
  EXPECT_THAT(fault([](Plan&, Kernel& k) { k.body.back().type = Type::f64; }),
              HasSubstr("wrong types"));
  EXPECT_THAT(fault([](Plan&, Kernel& k) { k.stores[0].access = 9; }), HasSubstr("no access 9"));
  EXPECT_THAT(fault([](Plan& plan, Kernel&) { plan.steps[0].reads = plan.steps[0].writes; }),
              HasSubstr("before it is written"));
  EXPECT_THAT(fault([](Plan&, Kernel& k) { k.fields[1].offset = 0; }), HasSubstr("overlaps"));
  EXPECT_THAT(fault([](Plan&, Kernel& k) { k.args_bytes -= 4; }), HasSubstr("past its"));
  EXPECT_THAT(fault([](Plan& plan, Kernel&) { plan.target.limits.args_bytes = 16; }),
              HasSubstr("the limit is 16"));
  EXPECT_THAT(fault([](Plan&, Kernel& k) { k.launch.unrolled = 3; }), HasSubstr("unrolled by 3"));
}

TEST(Checking, AValueMayNotLeaveItsLoop) {
  Plan plan = launched("poly(x, t) * p", {1 << 26}, find_target("sm_90"), 99);
  Kernel& kernel = plan.kernels.back();
  const auto inside = std::ranges::find(kernel.body, Prim::loop_next, &Instruction::prim);
  kernel.body.back().args[0] = inside->args[1];
  EXPECT_THAT([&] { check_kernels(plan); },
              testing::ThrowsMessage<Error>(HasSubstr("after the end of its loop")));
}

TEST(Checking, PassesEveryShippedPipeline) {
  int checked = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(PERCH_SOURCE_DIR "/configs/pipelines")) {
    if (entry.path().extension() != ".toml") continue;
    const Graph graph = load_graph(entry.path(), builtin_ops());
    for (const char* arch : {"cpu", "sm_13", "sm_90"}) {
      SCOPED_TRACE(entry.path().string() + " on " + arch);
      check_plan(test::plan_of(graph, find_target(arch)));
      ++checked;
    }
  }
  EXPECT_GT(checked, 60);
}

}  // namespace
}  // namespace perch
