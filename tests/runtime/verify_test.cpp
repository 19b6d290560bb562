#include "runtime/inspect/verify.h"

#include <gmock/gmock.h>

#include "backends/cuda/compile/compiler.h"
#include "core/elaborate/elaborate.h"
#include "io/pipeline/pipeline_file.h"
#include "io/profile/profile.h"
#include "ops/builtin.h"
#include "planner/planner.h"
#include "runtime/inspect/verify_ptx.h"
#include "tests/support/paths.h"

namespace perch {
namespace {

using testing::HasSubstr;

class Verify : public testing::Test {
 protected:
  void SetUp() override {
    if (!cuda::has_compiler()) GTEST_SKIP() << "no NVRTC";
  }

  static Plan plan_of(const std::string& node, const PlanRequest& request = {},
                      std::string_view arch = "sm_90") {
    const std::string text = R"(
      [pipeline]
      outputs = ["y"]
      [inputs]
      x = "f32"
      [uniforms]
      param = 2.0
      gain = { value = 1.5, type = "f32" }
      [tables]
      t = { expr = "i / 2", size = 64, type = "f32" }
      [nodes]
      y = ")" + node + "\"\n";
    return make_plan(elaborate(parse_graph(text, "test.toml", ".", builtin_ops()), {}),
                     find_target(arch), request);
  }

  static Plan pinned(Placement placement) {
    return plan_of("t[i32(x)] * gain", {.pins = {{"t", placement}}});
  }
};

TEST_F(Verify, ShippedPipelinesMatchTheirPlans) {
  int checked = 0;
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(test::root() / "configs/pipelines")) {
    if (file.path().extension() != ".toml") continue;
    const Graph graph = load_graph(file.path(), builtin_ops());
    for (const char* arch : {"sm_75", "sm_90", "sm_120"}) {
      const Verification verification =
          verify(make_plan(elaborate(graph, {}), find_target(arch), {}));
      EXPECT_TRUE(verification.passed()) << file.path() << '\n' << verification.text();
      checked += static_cast<int>(verification.findings.size());
    }
  }
  EXPECT_GT(checked, 0);
}

TEST_F(Verify, PassesOnlyForThePlaceThatWasBuilt) {
  const auto places = {Placement::args, Placement::constant, Placement::shared, Placement::global};
  for (const Placement planned : places) {
    for (const Placement built : places) {
      const Verification verification = verify(pinned(planned), pinned(built));
      EXPECT_EQ(verification.passed(), planned == built)
          << name_of(planned) << " against " << name_of(built) << '\n'
          << verification.text();
    }
  }
  EXPECT_THAT(verify(pinned(Placement::shared), pinned(Placement::global)).text(),
              HasSubstr("WRONG  k0: t is not read from shared +0"));
}

TEST_F(Verify, FailsOnAWrongOffset) {
  const Plan built = plan_of("x * gain");
  Plan plan = built;
  for (Operand& operand : plan.kernels[0].operands) operand.offset += operand.placed ? 4 : 0;
  EXPECT_THAT(verify(plan, built).text(), HasSubstr("WRONG  k0: gain is not read"));
}

TEST_F(Verify, AHoistedSquareRootIsNotInThePtx) {
  const Plan hoisted = plan_of("x * sqrt(param + pi)");
  const Plan in_kernel = plan_of("x * sqrt(param + pi)", {.passes = {.hoist = false}});
  EXPECT_THAT(cuda::Compiler().compile(hoisted, 90)[0]->ptx,
              testing::Not(testing::ContainsRegex("\tr?sqrt\\.")));
  EXPECT_THAT(plan_text({&hoisted, 1}), HasSubstr("= sqrt(param + pi)"));
  EXPECT_THAT(verify(hoisted).text(), HasSubstr("ok     k0: the PTX holds no square root"));
  EXPECT_TRUE(verify(in_kernel).passed());
  EXPECT_THAT(verify(hoisted, in_kernel).text(),
              HasSubstr("WRONG  k0: the PTX holds a square root"));
}

TEST_F(Verify, TheFrameOfASineIsNoFault) {
  const Verification verification = verify(plan_of("sin(x * gain) + f32(tan(f64(x)))"));
  EXPECT_TRUE(verification.passed()) << verification.text();
}

TEST_F(Verify, FindsATableThatEachThreadCopies) {
  const auto facts_with = [](const std::string& qualifier) {
    const std::string source =
        "struct Args { int* data; int t[64]; };\n"
        "__device__ __noinline__ int pick(const Args& a, int i) { return a.t[i]; }\n"
        "extern \"C\" __global__ void k0(" +
        qualifier + " Args a) { a.data[threadIdx.x] = pick(a, a.data[threadIdx.x]); }";
    return ptx::read_facts(cuda::Compiler().compile({.source = source})->ptx, "k0");
  };
  EXPECT_TRUE(facts_with("").copies_to_local);
  EXPECT_FALSE(facts_with("const __grid_constant__").copies_to_local);
}

TEST_F(Verify, ReportsRegistersWhereItCanCompile) {
  const std::vector<KernelResources> resources = kernel_resources(plan_of("x * gain"));
  ASSERT_EQ(resources.size(), 1U);
  EXPECT_GT(resources[0].registers, 0);
  const Plan old = plan_of("x * gain", {}, "sm_13");
  EXPECT_TRUE(kernel_resources(old).empty());
  EXPECT_THROW((void)verify(old), Error);
}

}  // namespace
}  // namespace perch
