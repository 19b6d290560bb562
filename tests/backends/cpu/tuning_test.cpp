// The CPU's reductions and scans against the combiners' own definitions.
#include <gmock/gmock.h>

#include <cmath>
#include <memory>
#include <random>
#include <vector>

#include "backends/cpu/cpu_executor.h"
#include "backends/cuda/export/thrust_source.h"
#include "core/base/text.h"
#include "ops/support/declare.h"
#include "perch/perch.hpp"
#include "tests/planner/placement_support.h"

namespace perch::cpu {
namespace {

// Sums and products of these are exact in any order. A few floats are special.
template <class T>
std::vector<T> tied_terms(std::size_t n, std::mt19937& random) {
  const double common[] = {1, -1, 1, -1, 0.0, -0.0};
  const double rare[] = {2, -2, HUGE_VAL, -HUGE_VAL, NAN, -NAN};
  std::vector<T> terms(n);
  for (T& term : terms) {
    const std::size_t draw = random() % 3000;
    const std::size_t rare_count = std::is_integral_v<T> ? 2 : 6;
    term = static_cast<T>(draw < rare_count ? rare[draw] : common[draw % (n % 2 == 0 ? 4 : 6)]);
  }
  return terms;
}

// Adds the terms of each result in turn, with no vector loop.
template <class T>
std::vector<double> by_definition(Statistic statistic, const std::vector<T>& x,
                                  const std::uint8_t* mask, const Dims& shape, int axis) {
  const HostCombiner combiner = host_combiner(info_of(statistic).combiner, type_of<T>());
  std::vector<Partial> partials(shape[1 - axis], combiner.start);
  for (std::int64_t row = 0; row < shape[0]; ++row) {
    const std::int64_t first = row * shape[1];
    const TermRun terms{&x[first], mask != nullptr ? mask + first : nullptr,
                        static_cast<std::size_t>(shape[1]), axis == 0 ? row : 0};
    axis == 0 ? combiner.add_each(partials.data(), terms, terms.n)
              : combiner.add(partials[row], terms);
  }
  Array results(result_type(statistic, type_of<T>()), {std::ssize(partials)});
  combiner.finish(partials, statistic, 0, results.view().type, results.view().data);
  return results.to_vector<double>();
}

template <class T>
void expect_tuned_forms_agree(Statistic statistic, int axis, bool masked) {
  const std::string formula =
      fmt::format("{}(x, axis={}{})", info_of(statistic).name, axis, masked ? ", where=m" : "");
  Pipeline pipeline = Pipeline::parse(
      fmt::format("pipeline.outputs = ['y']\ninputs = {{ x = '{}', m = 'u8' }}\nnodes.y = '{}'",
                  type_of<T>(), formula),
      {.device = "cpu"});
  std::mt19937 random(axis);
  // Lanes that share a block with a ragged end, rows that share one, and rows of several blocks.
  for (const Dims& shape : {Dims{1001, 3}, Dims{70, 40}, Dims{5, 1100}}) {
    const std::vector<T> x = tied_terms<T>(shape[0] * shape[1], random);
    std::vector<std::uint8_t> mask(x.size());
    for (std::uint8_t& counts : mask) counts = random() % 4 == 0 ? 1 : 0;
    const std::vector<double> wanted =
        by_definition(statistic, x, masked ? mask.data() : nullptr, shape, axis);
    const Array y =
        pipeline.run({{"x", view(x.data(), shape)}, {"m", view(mask.data(), shape)}})["y"];
    const std::vector<double> got = y.to_vector<double>();
    const double error = info_of(statistic).combiner != Combiner::moments ? 0
                         : std::is_same_v<T, float>                       ? 2e-7
                                                                          : 1e-13;
    ASSERT_THAT(got, testing::Pointwise(testing::NanSensitiveDoubleNear(error), wanted))
        << formula << " of " << name_of(type_of<T>()) << " in " << shape[0] << " rows";
    for (std::size_t i = 0; i < got.size(); ++i) {
      ASSERT_EQ(std::signbit(got[i]), std::signbit(wanted[i])) << formula << " at " << i;
    }
  }
}

TEST(CpuCombiners, TunedFormsAgreeWithTheDefinitions) {
  for (const Statistic statistic :
       {Statistic::sum, Statistic::prod, Statistic::mean, Statistic::var, Statistic::min,
        Statistic::max, Statistic::argmin, Statistic::argmax}) {
    for (const int axis : {0, 1}) {
      for (const bool masked : {false, true}) {
        expect_tuned_forms_agree<float>(statistic, axis, masked);
        expect_tuned_forms_agree<double>(statistic, axis, masked);
        expect_tuned_forms_agree<std::int8_t>(statistic, axis, masked);
      }
    }
  }
}

Graph graph_of_scan(Combiner combiner) {
  auto registry = std::make_shared<Registry>();
  registry->add({.name = "running",
                 .parameters = {ops::param::input("x", "")},
                 .body = [=](const Call& call) { return scan_rows(call["x"], combiner); }});
  return parse_graph("pipeline.outputs = ['y']\ninputs.x = 'i32'\nnodes.y = 'running(x)'",
                     "test.toml", {}, registry);
}

TEST(CpuCombiners, AScanRunsTheCombinerThatItNames) {
  const std::vector<std::int32_t> x{3, 1, 4, -5, -9, -2};
  std::vector<std::int32_t> y(x.size());
  const View ports[] = {view(x.data(), {2, 3}), view(y.data(), {2, 3})};
  const auto plan = std::make_shared<const Plan>(
      test::plan_of(graph_of_scan(Combiner::max), find_target("cpu"), {}, {Dims{2, 3}}));
  HostState host(plan);
  ASSERT_TRUE(host.bind_shapes(ports));
  host.refresh({});
  void* const addresses[] = {ports[0].data, ports[1].data};
  make_executor(plan, 1)->run(host, addresses, nullptr);
  EXPECT_THAT(y, testing::ElementsAre(3, 3, 4, -5, -5, -2));
}

TEST(CpuCombiners, AGpuScansByAnyCombinerThatCanScan) {
  const auto emit = [](Combiner combiner) {
    const Graph graph = graph_of_scan(combiner);
    return cuda::thrust_source(test::plan_of(graph, find_target("sm_90")), graph);
  };
  EXPECT_THAT(emit(Combiner::max), testing::HasSubstr("perch_Max<i32>"));
  EXPECT_THAT([&] { emit(Combiner::argmax); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("no scan by argmax")));
}

}  // namespace
}  // namespace perch::cpu
