#include "backends/cuda/compile/compiler.h"
#include "runtime/inspect/verify.h"
#include "tests/support/native_cases.h"

namespace perch::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// The CPU also runs a GPU's plan, from the same packed bytes.
INSTANTIATE_TEST_SUITE_P(Cpu, NativeOps,
                         testing::Values(NativeDevice{"cpu"}, NativeDevice{"cpu", "sm_90"}));

Pipeline on_cpu_with(const OpDefinition& op, std::string_view formula, std::string_view more = "") {
  Ops ops;
  ops.add(op);
  return Pipeline::parse(native_pipeline(formula, more), {.device = "cpu", .ops = ops});
}

Pipeline shading_by(const std::string& source) {
  OpDefinition op = shade_parameters();
  op.device_function<decltype(shade)>(source);
  return on_cpu_with(op, "shade(x, 1, gain, curve)");
}

std::string refusal_of_run(Pipeline pipeline) {
  const std::vector<float> x{1, 2, 3, 4};
  return error_of([&] { return pipeline.run({{"x", view(x.data(), {2, 2})}}); });
}

Plan plan_for_gpu(const Pipeline& pipeline) { return plans_of(pipeline, {.archs = {"sm_90"}})[0]; }

TEST(NativeOp, WithoutATwinTheCpuRefusesItByName) {
  EXPECT_THAT(
      refusal_of_run(shading_by(shade_source)),
      HasSubstr("op \"shade\" cannot run on the CPU: its device function has no host twin"));
  OpDefinition op = rotate_results();
  op.callback(rotating_with(copy_on_host));
  EXPECT_THAT(refusal_of_run(on_cpu_with(op, "rotate(x).rows")),
              HasSubstr("op \"rotate\" cannot run on the CPU: its callback has no host twin"));
}

TEST(NativeOp, APlanWarnsOfWhatItsRunWouldRefuse) {
  const Pipeline shading = shading_by(shade_source);
  EXPECT_THAT(shading.plan({.archs = {"cpu"}}), HasSubstr("warning: op \"shade\" cannot run"));
  EXPECT_THAT(shading.plan({.archs = {"sm_90"}}), testing::Not(HasSubstr("warning")));
  Options options{.device = "cpu", .ops = native_ops(copy_on_host)};
  options.launcher = "thrust";
  EXPECT_THAT(
      Pipeline::parse(native_pipeline("rotate(x).rows"), options).plan({.archs = {"sm_90"}}),
      HasSubstr("warning: Thrust source cannot hold"));
}

TEST(NativeOp, ACheckFindsThatATwinIsMissing) {
  const Pipeline running = Pipeline::parse(native_pipeline("x"), {.device = "cpu"});
  const Pipeline next = shading_by(shade_source);
  EXPECT_THAT(error_of([&] { next.check(); }), HasSubstr("has no host twin"));
  EXPECT_THAT(error_of([&] { next.check_replaces(running); }), HasSubstr("has no host twin"));
}

TEST(NativeOp, AFunctionNeverGetsAnEmptyTable) {
  OpDefinition op = shade_parameters();
  op.device_function<decltype(shade)>(shade_source, shade);
  const auto refused = HasSubstr("\"curve\" of \"shade\" must be an array with at least one entry");
  EXPECT_THAT(refusal_of_run(on_cpu_with(op, "shade(x, 0, gain, compress(x[0] > 9, x[0]))")),
              refused);

  Pipeline pipeline = on_cpu_with(op, "shade(x, 0, gain, t)", "inputs.t = 'f32'");
  const std::vector<float> x{1, 2};
  const auto run = [&](std::int64_t count, std::int64_t entries) {
    return pipeline.run({{"x", view(x.data(), {count})}, {"t", view(x.data(), {entries})}})["y"]
        .to_vector<float>();
  };
  EXPECT_THAT(run(2, 2), testing::ElementsAre(2 * 3 + 1, 1 * 3 + 2));
  EXPECT_THAT(error_of([&] { return run(2, 0); }), refused);
  EXPECT_THAT(run(0, 0), testing::IsEmpty());
}

TEST(NativeOp, ATwinsExceptionNamesItsOp) {
  OpDefinition op("picky");
  op.input("x");
  op.device_function<float(float)>("", [](float x) { return x < 3 ? x : throw 7; });
  EXPECT_THAT(refusal_of_run(on_cpu_with(op, "picky(x)")), HasSubstr("op \"picky\" failed"));
}

TEST(NativeOp, TheSignatureMustFitTheParameters) {
  const auto refusal = []<class Signature>(Signature*, OpDefinition op = shade_parameters()) {
    op.device_function<Signature>("");
    return error_of([&] { Ops().add(op); });
  };
  using Short = float(float, int, float, const float*);
  using Swapped = float(float, int, const float*, int, float);
  using Long = float(float, int, float, const float*, long);
  EXPECT_THAT(refusal(static_cast<Short*>(nullptr)), HasSubstr("must have 5 parameters, not 4"));
  EXPECT_THAT(refusal(static_cast<Swapped*>(nullptr)), HasSubstr("has a pointer for \"gain\""));
  EXPECT_THAT(refusal(static_cast<Long*>(nullptr)),
              HasSubstr("no int for the length of \"curve\""));

  OpDefinition op("typed");
  const Formula x = op.input("x", {.type = Type::f64});
  EXPECT_THAT(refusal(static_cast<float (*)(float)>(nullptr), op),
              HasSubstr("has f32 for \"x\", which is declared as f64"));
  op.body(x);
  EXPECT_THAT(refusal(static_cast<float (*)(double)>(nullptr), op),
              HasSubstr("both a device function and formulas"));
}

TEST(NativeOp, ACallbackMustDeclareItsResults) {
  OpDefinition op("vague");
  const Formula x = op.input("x");
  op.callback(rotating_with(copy_on_host), {.whole_axes = 1});
  EXPECT_THAT(error_of([&] { Ops().add(op); }), HasSubstr("does not declare what"));
  op.body(x[Formula::slice(1)]);
  EXPECT_THAT(refusal_of_run(on_cpu_with(op, "vague(x)")),
              HasSubstr("results of op \"vague\" must start with (2,), but one is (1, 2)"));
}

TEST(NativeOp, WrongCallsAreRefusedAtTheirPlace) {
  const auto refusal = [](std::string_view formula, std::string_view next = "v") {
    const std::string loop = fmt::format(
        "[ops.again]\ninputs = ['a']\nbody = 'v'\n"
        "loop = {{ rounds = 2, start = {{ v = 'a' }}, next = {{ v = '{}' }} }}",
        next);
    const std::vector<float> x{1, 2};
    return error_of([&] {
      return Pipeline::parse(native_pipeline(formula, loop),
                             {.device = "cpu", .ops = native_ops(copy_on_host)})
          .run({{"x", view(x)}});
    });
  };
  EXPECT_THAT(refusal("shade(f64(x), 1, gain, curve)"),
              AllOf(HasSubstr(":5:"), HasSubstr("\"x\" of \"shade\" must be f32, not f64")));
  EXPECT_THAT(refusal("shade(x, 1, gain, 2)"),
              HasSubstr("\"curve\" of \"shade\" must be an array"));
  EXPECT_THAT(refusal("again(x)", "shade(a, 1, 1, v)"),
              HasSubstr("\"curve\" of \"shade\" is read whole"));
  EXPECT_THAT(refusal("again(x)", "rotate(v).rows"),
              HasSubstr("\"x\" of \"rotate\" is read whole"));
}

TEST(NativeOp, ACallbackShowsInThePlanButNotInThrustSource) {
  const Pipeline pipeline = Pipeline::parse(native_pipeline("rotate(x).rows * 2"),
                                            {.device = "cpu", .ops = native_ops(copy_on_host)});
  const auto shown = [&](const char* format) {
    return pipeline.plan({.format = format, .archs = {"sm_90"}});
  };
  EXPECT_THAT(shown("text"), HasSubstr("Callback of rotate: y"));
  EXPECT_THAT(shown("json"), HasSubstr("\"callback\""));
  EXPECT_THAT(shown("dot"), HasSubstr("callback"));
  EXPECT_THAT(error_of([&] { return shown("thrust"); }),
              HasSubstr("Thrust source cannot hold op \"rotate\""));
}

class NativeOpCompiled : public testing::Test {
 protected:
  void SetUp() override {
    if (!cuda::has_compiler()) GTEST_SKIP() << "no NVRTC";
  }
};

TEST_F(NativeOpCompiled, ReadsItsTableWhereThePlanPutIt) {
  for (const char* place : {"args", "constant", "shared", "global"}) {
    const Pipeline pipeline = shading_by(shade_source);
    Options options = options_of(pipeline);
    options.place["curve"] = place;
    const Verification verification = verify(plan_for_gpu(with_options(pipeline, options)));
    EXPECT_TRUE(verification.passed()) << verification.text();
    EXPECT_THAT(verification.text(), HasSubstr(fmt::format("curve is read from {}", place)));
  }
}

TEST_F(NativeOpCompiled, AgainForOtherText) {
  cuda::Compiler compiler;
  const auto ptx_for = [&](std::string_view result) {
    const std::string source = fmt::format(
        "__device__ float shade(float x, int, float, const float*, int) {{ return {}; }}", result);
    return compiler.compile(plan_for_gpu(shading_by(source)), 90)[0]->ptx;
  };
  EXPECT_THAT(ptx_for("sqrtf(x)"), HasSubstr("sqrt"));
  EXPECT_THAT(ptx_for("x"), testing::Not(HasSubstr("sqrt")));
}

TEST_F(NativeOpCompiled, AnErrorNamesTheOpAndItsLine) {
  const auto refusal = [](const std::string& source) {
    return error_of([&] { return verify(plan_for_gpu(shading_by(source))); });
  };
  EXPECT_THAT(refusal("__device__ float shade(float x, int, float, const float*, int) {\n"
                      "  const float twice = 2 * x;\n"
                      "  return twise;\n}"),
              AllOf(HasSubstr("op shade:3: error: the device function of op \"shade\""),
                    HasSubstr("\"twise\" is undefined"), HasSubstr("3 |   return twise;")));
  EXPECT_THAT(refusal("__device__ float tint(float x) { return x; }"),
              HasSubstr("must define __device__ f32 shade(f32 a0, i32 a1, f32 a2, const f32* a3"));
}

}  // namespace
}  // namespace perch::test
