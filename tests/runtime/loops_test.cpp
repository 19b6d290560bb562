// Loops of the IR, through ops that use all that a loop can do, against plain C++.
#include <gmock/gmock.h>

#include <cstdlib>
#include <numeric>

#include "backends/cuda/device.h"
#include "core/base/text.h"
#include "core/graph/op.h"
#include "core/ir/loop.h"
#include "ops/builtin.h"
#include "perch/perch.hpp"

namespace perch {
namespace {

using Numbers = std::vector<std::int64_t>;
using States = std::vector<Expr>;

// Two states that change places.
Expr fibonacci(const Call& call) {
  const Expr x = call["x"];
  const States last = loop(call["n"], {x, x + 1}, [](const States& pair, const Expr&) {
    return LoopStep{{pair[1], pair[0] + pair[1]}};
  });
  return last[0] * 1000 + last[1];
}

// An exit for each element.
Expr collatz(const Call& call) {
  const Expr x = call["x"];
  return loop(call["n"], {x, x * 0}, [](const States& now, const Expr&) {
    const Expr next = where(equal(now[0] % 2, 0), now[0] >> 1, 3 * now[0] + 1);
    return LoopStep{{next, now[1] + 1}, now[0] <= 1};
  })[1];
}

// An exit whose test is false again in the next round.
Expr until_round(const Call& call) {
  const Expr x = call["x"];
  return loop(call["n"], {x * 0}, [&](const States& now, const Expr& round) {
    return LoopStep{{now[0] + 3}, equal(round, x)};
  })[0];
}

// Loops of one count within each other.
Expr nested(const Call& call) {
  const Expr x = call["x"];
  const std::int64_t rounds = call.integer("n");
  return fold(rounds, x, [&](const Expr& outer, const Expr& i) {
    return fold(rounds, outer,
                [&](const Expr& inner, const Expr& j) { return (inner * 3 + i * j + x) % 1009; });
  });
}

std::int64_t fibonacci_of(std::int64_t x, std::int64_t n) {
  std::int64_t next = x + 1;
  for (; n > 0; --n) x = std::exchange(next, x + next);
  return x * 1000 + next;
}

std::int64_t collatz_of(std::int64_t x, std::int64_t n) {
  std::int64_t rounds = 0;
  for (; rounds < n && x > 1; ++rounds) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
  return rounds;
}

std::int64_t until_round_of(std::int64_t x, std::int64_t n) {
  return 3 * std::clamp<std::int64_t>(n, 0, x);
}

std::int64_t nested_of(std::int64_t x, std::int64_t n) {
  std::int64_t state = x;
  for (std::int64_t i = 0; i < n; ++i) {
    for (std::int64_t j = 0; j < n; ++j) state = (state * 3 + i * j + x) % 1009;
  }
  return state;
}

class Loops : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cpu" || !cuda::devices().empty()) return;
    const char* required = std::getenv("PERCH_REQUIRE_GPU");
    if (required != nullptr && std::string_view(required) == "1") FAIL() << cuda::why_no_device();
    GTEST_SKIP() << "no GPU: " << cuda::why_no_device();
  }

  // `y` is `formula` of the input x, the uniform n and the table t, which holds 0 to 9.
  static Pipeline load(std::string_view formula) {
    auto ops = std::make_shared<Registry>(*builtin_ops());
    for (const auto& [name, body] : {std::pair{"fibonacci", &fibonacci},
                                     {"collatz", &collatz},
                                     {"until_round", &until_round},
                                     {"nested", &nested}}) {
      ops->add({.name = name, .parameters = {{"x"}, {"n"}}, .body = body});
    }
    return Pipeline::parse(
        fmt::format("pipeline.outputs = ['y']\ninputs.x = 'i64'\nuniforms.n = 1\n"
                    "tables.t = {{ expr = 'i', size = 10, type = 'i64' }}\nnodes.y = '{}'",
                    formula),
        {.device = GetParam(), .ops = ops});
  }

  static void expect_each(Pipeline& pipeline, std::int64_t (*reference)(std::int64_t, std::int64_t),
                          std::int64_t n, std::int64_t period = 1500) {
    Numbers x(1500);
    std::iota(x.begin(), x.end(), 0);
    Numbers expected;
    for (const std::int64_t value : x) expected.push_back(reference(value % period, n));
    pipeline.set("n", n);
    EXPECT_EQ(pipeline.run({{"x", view(x)}})["y"].to_vector<std::int64_t>(), expected) << n;
  }
};

TEST_P(Loops, TakeTheirCountFromAUniformInKernelsAndOnTheHost) {
  for (const auto& [op, reference] : {std::pair{"fibonacci", &fibonacci_of},
                                      {"collatz", &collatz_of},
                                      {"until_round", &until_round_of}}) {
    SCOPED_TRACE(op);
    Pipeline in_kernel = load(fmt::format("{}(x, n)", op));
    Pipeline on_host = load(fmt::format("{}(t, n)[x % 10]", op));
    for (const std::int64_t n : {-1, 0, 1, 2, 7, 40}) {
      expect_each(in_kernel, reference, n);
      expect_each(on_host, reference, n, 10);
    }
  }
}

TEST_P(Loops, CarrySeveralStatesWhenShortAndWhenLong) {
  for (const std::int64_t n : {3, 50}) {
    Pipeline pipeline = load(fmt::format("fibonacci(x, {})", n));
    expect_each(pipeline, fibonacci_of, n);
  }
}

TEST_P(Loops, KeepTheirOwnRoundsWhenNested) {
  for (const std::int64_t n : {1, 3, 45}) {
    Pipeline in_kernel = load(fmt::format("nested(x, {})", n));
    Pipeline on_host = load(fmt::format("nested(t, {})[x % 10]", n));
    expect_each(in_kernel, nested_of, n);
    expect_each(on_host, nested_of, n, 10);
  }
}

INSTANTIATE_TEST_SUITE_P(On, Loops, testing::Values("cpu", "cuda"),
                         [](const auto& device) { return device.param; });

}  // namespace
}  // namespace perch
