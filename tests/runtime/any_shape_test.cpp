// An exported file cannot be planned again, so its plan must serve any shapes of the planned ranks.
#include <random>

#include "core/base/text.h"
#include "runtime/engine/plan_runner.h"
#include "runtime/inspect/dry_run.h"
#include "tests/runtime/pipelines.h"

namespace perch::test {
namespace {

constexpr const char* tables_text = R"(
  [tables]
  taps = { expr = '(i + 1) / 45', size = 9, type = 'f32' }
  knots = { expr = 'i * i / 4096', size = 64, type = 'f32' }
  levels = { expr = 'sqrt(i)', size = 64, type = 'f32' }
)";

Floats noise(const Dims& shape) {
  std::minstd_rand random(1);
  Floats values(View{.shape = shape}.size());
  for (float& value : values) value = static_cast<float>(random() % 4096) / 4096;
  return values;
}

// Runs the plans of files for each of `planned` on the CPU, against the CPU's own plans.
void expect_to_serve(const char* formula, const std::vector<Dims>& planned,
                     const std::vector<Dims>& shapes) {
  Pipeline pipeline = of_x(formula, tables_text);
  detail::Engine& engine = detail::Engine::of(pipeline);
  for (const Dims& sample : planned) {
    PlanQuery query;
    query.archs = {"sm_90"};
    query.format = "thrust";
    query.shapes["x"] = sample;
    const DryRun exported = dry_run(engine, query);
    const std::vector<Parameter>& parameters = exported.graph.parameters;
    PlanRunner runner(engine.shared(), std::make_shared<Plan>(exported.plans[0]),
                      {.parameters = parameters.size()});
    for (std::size_t at = 0; at < parameters.size(); ++at) {
      runner.set_value(at, {parameters[at].value.view().data, 1});
    }
    for (const Dims& shape : shapes) {
      SCOPED_TRACE(fmt::format("{} planned for {}, on {}", formula, sample, shape));
      Floats x = noise(shape);
      const View input = view(x.data(), shape);
      const bool guards_hold = runner.bind_shapes({&input, 1});
      EXPECT_TRUE(guards_hold);
      if (!guards_hold) continue;
      const Array y(runner.outputs()[0].type, runner.outputs()[0].shape);
      runner.run(std::vector<void*>{x.data(), y.view().data}, nullptr);
      const Array expected = pipeline.run({{"x", input}})["y"];
      EXPECT_EQ(y.shape(), expected.shape());
      EXPECT_THAT(y.to_vector<float>(),
                  testing::Pointwise(testing::FloatNear(1e-4F), expected.to_vector<float>()));
    }
  }
}

TEST(ExportedPlans, ServeAnyLength) {
  for (const char* formula : {"sum(x)", "fir(x, taps)", "fir(fir(x, taps), taps)", "cumsum(x * x)",
                              "median(x)", "quantile(x, [0.1, 0.7])", "interp(x, knots, levels)",
                              "searchsorted(knots, x)", "sort(x)"}) {
    expect_to_serve(formula, {{4}, {1 << 24}}, {{1}, {3}, {33}, {1001}});
  }
}

TEST(ExportedPlans, ServeAnyRowsAndColumns) {
  const char* sobel =
      "x[:-2, 2:] + 2 * x[1:-1, 2:] + x[2:, 2:] - x[:-2, :-2] - 2 * x[1:-1, :-2] - x[2:, :-2]";
  for (const char* formula :
       {"exp(x) / sum(exp(x), axis=1, keepdims=True)", "x - max(x, axis=0)", "sum(x, axis=0)",
        "sum(x, axis=1)", sobel, "fir(x, taps, axis=0)", "cumsum(x, axis=0)", "cumsum(x, axis=1)",
        "transpose(x)", "median(x)", "median(x, axis=0)", "median(x, axis=1)",
        "quantile(x, 0.3, axis=1)", "interp(x, knots, levels)", "sort(x, axis=0)", "sort(x)"}) {
    expect_to_serve(formula, {{2048, 2048}, {3, 1 << 20}, {1 << 20, 8}},
                    {{1, 1}, {2, 301}, {301, 3}, {37, 41}});
  }
}

TEST(ExportedPlans, OrderRowsOnTheOtherSideOfALimit) {
  for (const char* formula : {"sort(x - 0.5)", "median(x - 0.5, axis=1)"}) {
    expect_to_serve(formula, {{64, 64}, {64, 5000}}, {{1, 1}, {9, 2}, {2, 5001}});
  }
}

}  // namespace
}  // namespace perch::test
