// Uniforms and tables: setting them, where they are placed, and when a plan is made again.
#include <cmath>
#include <numeric>
#include <thread>

#include "core/base/text.h"
#include "runtime/inspect/inspect.h"
#include "tests/runtime/pipelines.h"

namespace perch::test {
namespace {

// The CPU carries out the plan for each of these.
class OnArch : public testing::TestWithParam<const char*> {
 protected:
  static Options options() { return {.threads = 1, .arch = GetParam()}; }
};
INSTANTIATE_TEST_SUITE_P(Plans, OnArch, testing::Values("cpu", "sm_13", "sm_90"));

Pipeline lookup(const std::string& table, const std::string& index_type, Options options) {
  return cpu_pipeline(
      "'y'",
      fmt::format("[inputs]\nk = '{}'\n[tables]\nt = {}\n[nodes]\ny = 't[k]'", index_type, table),
      std::move(options));
}

TEST(Values, ATableGivesTheSameInEveryPlacement) {
  Floats table(256);
  for (std::size_t at = 0; at < table.size(); ++at) table[at] = static_cast<float>(at) / 2;
  const std::vector<std::uint8_t> indices = {0, 255, 7, 128};
  for (const char* place : {"args", "constant", "shared", "global"}) {
    Pipeline pipeline = lookup("{ values = [0.0], type = 'f32' }", "u8",
                               {.arch = "sm_90", .place = {{"t", place}}});
    pipeline.set("t", view(table));
    EXPECT_EQ(pipeline.run({{"k", view(indices)}})["y"].to_vector<float>(),
              (Floats{0, 127.5, 3.5, 64}));
    const auto plan = plan_for(pipeline, {{"k", view(indices)}});
    EXPECT_THAT(plan->kernels.at(0).operands,
                testing::Contains(
                    testing::AllOf(testing::Field(&Operand::placed, true),
                                   testing::Field(&Operand::placement, parse_placement(place)))));
  }
}

TEST(Values, CopiesOnOtherThreadsSeeOnlyTheirOwn) {
  const Pipeline original = lookup("{ values = [0, 0], type = 'f32' }", "i32",
                                   {.arch = "sm_90", .place = {{"t", "constant"}}});
  std::vector<int> wrong(8);
  std::vector<std::thread> threads;
  threads.reserve(wrong.size());
  for (int& count : wrong) {
    threads.emplace_back([&, first = static_cast<float>(threads.size() * 1000)] {
      Pipeline pipeline = original;
      const int indices[] = {0, 1};
      Floats y(2);
      for (int run = 0; run < 1000; ++run) {
        const Floats table = {first + static_cast<float>(run), -first};
        pipeline.set("t", view(table));
        pipeline.run_into({{"k", view(indices)}}, {{"y", view(y)}});
        count += y != table;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(wrong, testing::Each(0));
  EXPECT_EQ(plans_made(original), 1);
  EXPECT_EQ(original.get("t").to_vector<float>(), (Floats{0, 0}));
}

TEST(Values, CopiesKeepConstantTablesThatAreSetOnce) {
  const Pipeline original = lookup("{ values = [0, 0], type = 'f32' }", "i32",
                                   {.arch = "sm_90", .place = {{"t", "constant"}}});
  const auto expect_own = [](Pipeline pipeline, const Floats& table) {
    const int indices[] = {0, 1};
    pipeline.set("t", view(table));
    for (int run = 0; run < 1000; ++run) {
      ASSERT_EQ(pipeline.run({{"k", view(indices)}})["y"].to_vector<float>(), table);
    }
  };
  const std::jthread other(expect_own, original, Floats{1, 2});
  expect_own(original, {10, 20});
}

TEST_P(OnArch, AProductOfUniformsIsPlannedOnce) {
  Pipeline pipeline = of_x("x * (a * b)", "[uniforms]\na = 1.0\nb = 2.0", options());
  for (int a = 1; a <= 100; ++a) {
    pipeline.set("a", a);
    EXPECT_THAT(y_of(pipeline, {1, 2}), testing::ElementsAre(2 * a, 4 * a));
  }
  EXPECT_EQ(plans_made(pipeline), 1);
}

// AddressSanitizer sees a read outside the table.
TEST_P(OnArch, WildPositionsStayInsideATable) {
  Options pinned = options();
  pinned.place = {{"t", "global"}};
  Pipeline pipeline = of_x("lut1d(x, t)", "[tables]\nt = [10, 20, 40]", pinned);
  EXPECT_THAT(y_of(pipeline, {NAN, -INFINITY, INFINITY, 0.25, 1}),
              testing::ElementsAre(testing::IsNan(), 10, 40, 15, 40));
}

TEST_P(OnArch, ATableThatFillsConstantMemoryLeavesRoomForTheRest) {
  Pipeline pipeline = cpu_pipeline("'y'", R"(
    [inputs]
    k = 'i32'
    [uniforms]
    a = { value = 2.0, changes = 'rarely' }
    b = { value = 1.0, changes = 'rarely' }
    [tables]
    t = { values = [0], type = 'f32' }
    [nodes]
    y = 't[k] * a + b')",
                                   options());
  Floats table(16384);
  std::iota(table.begin(), table.end(), 0.0F);
  pipeline.set("t", view(table));
  const int indices[] = {0, 16383};
  EXPECT_EQ(pipeline.run({{"k", view(indices)}})["y"].to_vector<float>(), (Floats{1, 32767}));
}

TEST_P(OnArch, MoreUniformsThanTheArgumentsHold) {
  std::string uniforms = "[inputs]\ny0 = 'f32'\n[uniforms]\n";
  std::string nodes = "[nodes]\n";
  for (int step = 1; step <= 1100; ++step) {
    uniforms += fmt::format("p{} = {}.0\n", step, step);
    nodes += fmt::format("y{} = 'y{} + p{}'\n", step, step - 1, step);
  }
  Pipeline pipeline = cpu_pipeline("'y1100'", uniforms + nodes, options());
  EXPECT_EQ(pipeline.run({{"y0", view(Floats{0, 1})}})["y1100"].to_vector<float>(),
            (Floats{605550, 605551}));
}

TEST_P(OnArch, NewValuesAndLengthsNeedNoNewPlan) {
  Pipeline pipeline = of_x("x * s + (s + 1)", "[uniforms]\ns = 1.0", options());
  const Pipeline::Handle s = pipeline.handle("s");
  for (const auto& [value, y] :
       std::vector<std::pair<int, Floats>>{{1, {3, 4}}, {2, {5, 7}}, {3, {7, 10}}, {1, {3, 4}}}) {
    pipeline.set(s, value);
    EXPECT_EQ(y_of(pipeline, {1, 2}), y);
  }
  for (std::size_t length = 0; length < 100; ++length) {
    pipeline.set(s, length);
    EXPECT_EQ(y_of(pipeline, Floats(length, 1)),
              Floats(length, static_cast<float>(2 * length + 1)));
  }
  EXPECT_EQ(plans_made(pipeline), 1);
  EXPECT_EQ(y_of(pipeline, Floats(1 << 18, 1)).back(), 199);
  EXPECT_EQ(y_of(pipeline, {1}), Floats{199});
  EXPECT_EQ(plans_made(pipeline), 2);
}

TEST_P(OnArch, ALiteralIsPlannedOnceForEachValue) {
  Pipeline pipeline =
      of_x("x * s", "[uniforms]\ns = { value = 1.0, changes = 'never' }", options());
  for (const float s : {2.0F, 3.0F, 2.0F, 3.0F}) {
    pipeline.set("s", s);
    EXPECT_EQ(y_of(pipeline, {1}), Floats{s});
  }
  EXPECT_EQ(plans_made(pipeline), 2);
}

TEST(Values, PlansLongUnusedAreForgotten) {
  Pipeline pipeline = of_x("x * s", "[uniforms]\ns = { value = 1.0, changes = 'never' }");
  for (int run = 0; run <= 70; ++run) {
    pipeline.set("s", run % 70);
    EXPECT_EQ(y_of(pipeline, {1}), Floats{static_cast<float>(run % 70)});
  }
  EXPECT_EQ(plans_made(pipeline), 71);
}

TEST_P(OnArch, ATableMayChangeItsShapeOrReplaceAFormula) {
  Pipeline pipeline = of_x("lut1d(x, t)", "[tables]\nt = { expr = 'i * 8', size = 2 }", options());
  EXPECT_EQ(y_of(pipeline, {0.25}), Floats{2});
  pipeline.set("t", {10, 20, 40});
  EXPECT_EQ(y_of(pipeline, {0.25}), Floats{15});
  pipeline.set("t", {0, 4});
  EXPECT_EQ(y_of(pipeline, {0.25}), Floats{1});
}

TEST(Values, AFailedSetChangesNothing) {
  Pipeline pipeline = of_x("x * v + n", "[uniforms]\nn = 1\nv = { value = [1.0, 2.0], max = 9 }");
  for (int round = 0; round < 2; ++round) {
    EXPECT_REFUSED(pipeline.set("v", {3, 10}), "\"v\"");
    EXPECT_REFUSED(pipeline.set("v", {1, 2, 3}), "\"v\"");
    EXPECT_REFUSED(pipeline.set("n", 0.5), "\"n\"");
    EXPECT_REFUSED(pipeline.set("m", 1), "\"m\"");
    EXPECT_REFUSED(pipeline.set("x", 1), "is an input");
    EXPECT_REFUSED(pipeline.set(Pipeline::Handle(), 1), "handle");
    EXPECT_EQ(y_of(pipeline, {1, 1}), (Floats{2, 3}));
    pipeline.set("v", {1, 2});
  }
}

TEST(Values, ACopyStartsWithTheValuesAndThenPartsFromThem) {
  Pipeline first = of_x("x * s", "[uniforms]\ns = 1.0");
  const Pipeline::Handle s = first.handle("s");
  first.set(s, 2);
  Pipeline second = first;
  first.set(s, 3);
  EXPECT_EQ(y_of(second, {1}), Floats{2});
  second.set(s, 4);
  EXPECT_EQ(y_of(first, {1}), Floats{3});
  EXPECT_EQ(y_of(second, {1}), Floats{4});
  EXPECT_REFUSED(of_x("x * s", "[uniforms]\ns = 1.0").set(s, 1), "handle");
}

TEST_P(OnArch, AUniformCanBeReadLikeAnInput) {
  Pipeline pipeline = of_x("x * sqrt(s)", "[uniforms]\ns = 4.0", options());
  const Floats x = {1, 2};
  const float nine = 9;
  EXPECT_EQ(pipeline.run({{"s", view(&nine, {})}, {"x", view(x)}})["y"].to_vector<float>(),
            (Floats{3, 6}));
  EXPECT_EQ(y_of(pipeline, x), (Floats{2, 4}));
  pipeline.bind("s", view(Floats{16}));
  EXPECT_EQ(y_of(pipeline, x), (Floats{4, 8}));
  EXPECT_REFUSED(pipeline.set("s", 1), "unbind");
  pipeline.unbind("s");
  EXPECT_EQ(y_of(pipeline, x), (Floats{2, 4}));
}

TEST(Values, UpdateNeedsACapturablePlanThatStillHolds) {
  const std::string uniforms = "[uniforms]\na = 1.0\nb = { value = 1.0, changes = 'never' }";
  EXPECT_REFUSED(of_x("x * a + b", uniforms).update(), "capturable");
  Pipeline pipeline = of_x("x * a + b", uniforms, {.arch = "sm_90", .capturable = true});
  EXPECT_REFUSED(pipeline.update(), "not run");
  EXPECT_EQ(y_of(pipeline, {1}), Floats{2});
  pipeline.set("a", 2);
  pipeline.update();
  pipeline.set("b", 2);
  EXPECT_REFUSED(pipeline.update(), "another plan");
}

TEST(Options, WrongOnesAreRefusedOnLoading) {
  EXPECT_REFUSED(of_x("x", "", {.launcher = "trust"}), "thrust");
  EXPECT_REFUSED(of_x("x", "", {.threads = -1}), "threads");
  EXPECT_REFUSED(of_x("x", "", {.passes_off = {"host"}}), "hoist");
  EXPECT_REFUSED(of_x("x", "", {.place = {{"x", "constnt"}}}), "constant");
  EXPECT_REFUSED(with_options(of_x("x"), {.device = "cuda:x"}), "cuda:N");
}

TEST(State, IsDeclaredWithABuilder) {
  Builder builder;
  const Formula x = builder.input("x", Type::f32);
  const Formula previous = builder.state("previous", x);
  const Formula y = builder.output("y", (previous + x) / 2);
  EXPECT_REFUSED(builder.build(), "the state \"previous\" has no next value");
  EXPECT_REFUSED(builder.next(y, x), "only a state");
  builder.next(previous, y);
  EXPECT_REFUSED(builder.next(previous, x), "already has");

  Pipeline pipeline = builder.build({.device = "cpu"});
  EXPECT_EQ(y_of(pipeline, {8, 0}), (Floats{8, 0}));
  EXPECT_EQ(y_of(pipeline, {0, 8}), (Floats{4, 4}));
  EXPECT_EQ(y_of(pipeline, {0, 8}), (Floats{2, 6}));
  pipeline.reset();
  EXPECT_EQ(y_of(pipeline, {1}), (Floats{1}));
}

}  // namespace
}  // namespace perch::test
