#include <gmock/gmock.h>

#include "perch/perch.hpp"
#include "tests/support/errors.h"

namespace perch {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Builder, RunsWhatOperatorsWrote) {
  const std::vector<float> curve{10, 20, 40};
  Builder builder;
  const Formula raw = builder.input("raw", Type::i16, {"n", 2});
  const Formula gain = builder.uniform("gain", 0.25, {.min = 0});
  const Formula balance = builder.uniform("balance", {1, 2});
  const Formula squares =
      builder.table("squares", 4, [](const Formula& i) { return i * i; }, {.type = Type::u8});
  const Formula level = builder.node("level", raw * gain * balance);
  builder.output("level", level);
  builder.output("looked_up", call("lut1d", level, builder.table("curve", view(curve))));
  builder.output("squared", squares[raw[{Formula::ellipsis(), 0}]]);
  builder.output("steps", level[Formula::slice(1)] - Formula::parse("level[:-1]"));
  builder.output("inside", call("sum", raw > 1 && !(raw == 3), named("axis", 0)));
  Pipeline pipeline = builder.build({.device = "cpu"});

  const std::int16_t samples[] = {1, 2, 3, 0};
  const Results results = pipeline.run({{"raw", view(samples, {2, 2})}});
  EXPECT_THAT(results["level"].to_vector<double>(), ElementsAre(0.25, 1, 0.75, 0));
  EXPECT_THAT(results["looked_up"].to_vector<double>(), ElementsAre(15, 40, 30, 10));
  EXPECT_THAT(results["squared"].to_vector<int>(), ElementsAre(1, 9));
  EXPECT_THAT(results["steps"].to_vector<double>(), ElementsAre(0.5, -1));
  EXPECT_THAT(results["inside"].to_vector<int>(), ElementsAre(0, 1));
  EXPECT_THAT(test::error_of([&] { pipeline.set("gain", -1); }), HasSubstr("at least 0"));
}

TEST(Builder, LargeUnsignedNumbersAreUntypedToo) {
  Builder builder;
  builder.output("masked", builder.input("x", Type::u64) & 0xFF00000000000000);
  builder.output("scaled", builder.input("y", Type::f32) * (std::uint64_t{1} << 63U));
  const std::vector<std::uint64_t> x{UINT64_MAX};
  const std::vector<float> y{2};
  const Results results = builder.build({.device = "cpu"}).run({{"x", view(x)}, {"y", view(y)}});
  EXPECT_EQ(results["masked"].item<std::uint64_t>(), 0xFF00000000000000);
  EXPECT_EQ(results["scaled"].type(), Type::f32);
  EXPECT_EQ(results["scaled"].item<float>(), 0x1p64F);
}

TEST(Builder, TakesFormulasThatAreDeepOrReused) {
  Builder builder;
  const Formula x = builder.input("x", Type::u64);
  Formula doubled = x;
  for (int step = 0; step < 60; ++step) doubled = doubled + doubled;
  builder.output("y", doubled);
  const std::vector<std::uint64_t> three{3};
  EXPECT_EQ(builder.build({.device = "cpu"}).run({{"x", view(three)}})["y"].item<std::uint64_t>(),
            3ULL << 60U);

  Formula deep = x;
  for (int step = 0; step < 50'000; ++step) deep = -deep;
  builder.node("deep", deep);
}

TEST(Builder, NamesTheNodeAtFault) {
  Builder builder;
  builder.output("y", builder.input("x", Type::f32) & 1);
  EXPECT_THAT(test::error_of([&] { return builder.build({.device = "cpu"}).plan(); }),
              HasSubstr("in \"y\": bit operators"));
  EXPECT_THAT(test::error_of([&] { builder.input("out", Type::f32); }), HasSubstr("reserved"));
  EXPECT_THAT(test::error_of([&] { builder.uniform("k", 0.5, {.type = Type::u8}); }),
              HasSubstr("is an integer"));
  builder.uniform("x", 1);
  EXPECT_THAT(test::error_of([&] { return builder.build(); }), HasSubstr("already taken"));
}

TEST(Builder, RefusesViewsThatHoldNoValues) {
  const float values[] = {1, 2};
  const std::pair<View, const char*> faults[] = {{View(), "null pointer"},
                                                 {view(values, {2}, {1, 1}), "strides"},
                                                 {device_view(values, {2}), "host memory"}};
  for (const auto& fault : faults) {
    const View& array = fault.first;
    EXPECT_THAT(test::error_of([&] { Builder().table("t", array); }), HasSubstr(fault.second));
    EXPECT_THAT(test::error_of([&] { Builder().uniform("u", array); }), HasSubstr(fault.second));
    EXPECT_THAT(test::error_of([&] { return Array::copy_of(array); }), HasSubstr(fault.second));
  }
}

OpDefinition amplify_op() {
  OpDefinition op("amplify");
  const Formula x = op.input("x");
  op.body(x * sqrt(op.uniform("power", {.value = 4.0, .min = 0})));
  return op;
}

constexpr const char* amplifier = R"toml(
  pipeline.outputs = ["by_default", "y"]
  inputs.x = "f32"
  nodes.by_default = "amplify(x)"
  nodes.y = { op = "amplify", x = "x", power = 9.0 }
)toml";

TEST(Ops, AnAddedOpIsSetAndHoistedLikeABuiltInOne) {
  Ops ops;
  ops.add(amplify_op());
  Pipeline pipeline = Pipeline::parse(amplifier, {.device = "cpu", .ops = ops});
  pipeline.set("y.power", 25);
  const std::vector<float> x{1, 2};
  const Results results = pipeline.run({{"x", view(x)}});
  EXPECT_THAT(results["by_default"].to_vector<double>(), ElementsAre(2, 4));
  EXPECT_THAT(results["y"].to_vector<double>(), ElementsAre(5, 10));
  EXPECT_THAT(pipeline.plan({.format = "json", .archs = {"sm_90"}}), HasSubstr("sqrt(y.power)"));
  EXPECT_THAT(test::error_of([&] { pipeline.set("y.power", -1); }), HasSubstr("at least 0"));
}

TEST(Ops, HaveStepsLoopsAndSeveralResults) {
  OpDefinition op("collatz");
  const Formula x = op.start("x", op.input("first"));
  const Formula peak = op.start("peak", 0);
  const Formula i = op.rounds(op.uniform("most", {.value = 20, .changes = "never"}));
  op.next(peak, maximum(peak, x));
  op.next(x, where(op.node("is_odd", x % 2 == 1), 3 * x + 1, x >> 1));
  op.until(x == 1);
  op.output("steps", i);
  Ops ops;
  OpDefinition wrong = op;
  wrong.start("other", 0);
  EXPECT_THAT(test::error_of([&] { ops.add(wrong); }), HasSubstr("no next value"));
  op.output("peak", peak);
  ops.add(op);

  Builder builder;
  const Formula path = builder.node("path", call("collatz", builder.input("n", Type::i32)));
  builder.output("steps", path.result("steps"));
  builder.output("peak", path.result("peak"));
  const std::vector<std::int32_t> n{1, 6, 7, 27};
  const Results results = builder.build({.device = "cpu", .ops = ops}).run({{"n", view(n)}});
  EXPECT_THAT(results["steps"].to_vector<int>(), ElementsAre(0, 8, 16, 20));
  EXPECT_THAT(results["peak"].to_vector<int>(), ElementsAre(0, 16, 52, 484));
}

TEST(Ops, ALoopAlongAnAxisGivesEveryRound) {
  OpDefinition op("balance");
  const Formula paid = op.input("paid");
  const Formula i = op.along(-1);
  const Formula held = op.start("held", 0);
  op.next(held, maximum(held + paid, 0));
  op.body(held * 10 + i);
  Ops ops;
  ops.add(op);

  Builder builder;
  builder.output("y", call("balance", builder.input("x", Type::i32)));
  const std::vector<std::int32_t> x{3, -5, 2, 4};
  const Results results = builder.build({.device = "cpu", .ops = ops}).run({{"x", view(x)}});
  EXPECT_THAT(results["y"].to_vector<int>(), ElementsAre(30, 1, 22, 63));
}

TEST(Ops, AddingChangesNoOtherSet) {
  Ops ops;
  const Ops earlier = ops;
  ops.add(amplify_op());
  EXPECT_THAT(test::error_of([&] { return Pipeline::parse(amplifier, {.ops = earlier}); }),
              HasSubstr("no op named"));
  EXPECT_THAT(test::error_of([&] { return Pipeline::parse(amplifier); }), HasSubstr("no op named"));
  EXPECT_THAT(test::error_of([&] { ops.add(amplify_op()); }), HasSubstr("already an op"));
}

TEST(Ops, AWrongDefinitionAddsNothing) {
  Ops ops;
  OpDefinition op("mine");
  const Formula x = op.input("x");
  EXPECT_THAT(test::error_of([&] { ops.add(op); }), HasSubstr("no body"));
  op.body(call("sqtr", x));
  EXPECT_THAT(test::error_of([&] { ops.add(op); }), HasSubstr("in op \"mine\": there is no op"));
  op.body(x);
  EXPECT_NO_THROW(ops.add(op));
}

}  // namespace
}  // namespace perch
