#include <gmock/gmock.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <thread>

#include "core/base/text.h"
#include "perch/perch.hpp"

namespace perch {
namespace {

Pipeline on_cpu(std::string_view type, std::string_view formula, int threads = 3,
                std::string arch = {}) {
  return Pipeline::parse(
      fmt::format("pipeline.outputs = ['y']\ninputs.x = '{}'\nuniforms.p = 2.0\ntables.t = {{ "
                  "values = [1, 2, 4], type = 'f32' }}\nnodes.y = '{}'",
                  type, formula),
      {.device = "cpu", .threads = threads, .arch = std::move(arch)});
}

std::vector<double> result_of(Pipeline pipeline, const View& x) {
  return pipeline.run({{"x", x}})["y"].to_vector<double>();
}

template <class T>
std::vector<T> random_numbers(std::size_t n, double low, double high) {
  std::mt19937 engine(n);
  std::vector<T> numbers(n);
  for (T& number : numbers) number = static_cast<T>(low + (high - low) * 0x1p-32 * engine());
  return numbers;
}

TEST(CpuExecutor, AnElementsBitsDoNotDependOnItsPositionOrTheLength) {
  const auto x = random_numbers<float>(1100, 0, 1);
  Pipeline pipeline = on_cpu("f32", "sin(x * 200) + lut1d(x, t) ** p + poly(x, t)");
  const std::vector<double> all = result_of(pipeline, view(x));
  for (const std::int64_t n : {0, 1, 31, 32, 33, 512, 513, 1025}) {
    EXPECT_EQ(result_of(pipeline, view(x.data() + 7, {n})),
              std::vector(all.begin() + 7, all.begin() + 7 + n));
  }
}

TEST(CpuExecutor, RunsAPlanForAnyArchitecture) {
  const std::vector<std::int32_t> x{2, 0, 1};
  for (const char* arch : {"sm_13", "sm_75", "sm_90"}) {
    EXPECT_THAT(result_of(on_cpu("i32", "t[x] * sqrt(p * 8)", 1, arch), view(x)),
                testing::ElementsAre(16, 4, 8));
  }
}

TEST(CpuExecutor, ReductionsHaveTheSameBitsOnAnyNumberOfThreads) {
  const auto x = random_numbers<double>(600'000, -1, 1e6);
  for (const char* formula : {"sum(sqrt(abs(x)) ** p)", "var(x ** p)", "var(x ** p, axis=0)",
                              "sum(x ** p, axis=1)", "histogram(x, bins=7, lo=0, hi=1e6)"}) {
    for (const Dims& shape : {Dims{200'000, 3}, Dims{3, 200'000}}) {
      EXPECT_EQ(result_of(on_cpu("f64", formula, 1), view(x.data(), shape)),
                result_of(on_cpu("f64", formula, 5), view(x.data(), shape)))
          << formula;
    }
  }
}

TEST(CpuExecutor, VarianceSurvivesALargeMean) {
  std::vector<double> x(30'000);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = 1e15 + static_cast<double>(i / 2 % 3);
  EXPECT_NEAR(result_of(on_cpu("f64", "var(x)"), view(x))[0], 2.0 / 3, 1e-14);
  EXPECT_NEAR(result_of(on_cpu("f64", "var(x, axis=0)"), view(x.data(), {15'000, 2}))[1], 2.0 / 3,
              1e-14);
}

// The shapes reach each way of cutting a reduction into blocks and tasks.
TEST(CpuExecutor, ReducesAlongEitherAxis) {
  using Line = std::vector<double>;
  const auto sum = [](const Line& v) { return std::accumulate(v.begin(), v.end(), 0.0); };
  const std::pair<const char*, std::function<double(const Line&)>> statistics[] = {
      {"sum(x", sum},
      {"mean(x", [&](const Line& v) { return sum(v) / v.size(); }},
      {"min(x", [](const Line& v) { return *std::min_element(v.begin(), v.end()); }},
      {"argmax(x", [](const Line& v) { return std::max_element(v.begin(), v.end()) - v.begin(); }},
      {"sum(x * 0 + 1, where=x > 9",
       [](const Line& v) {
         return std::count_if(v.begin(), v.end(), [](double e) { return e > 9; });
       }},
      {"var(x", [&](const Line& v) {
         const double mean = sum(v) / v.size();
         return std::inner_product(v.begin(), v.end(), v.begin(), 0.0) / v.size() - mean * mean;
       }}};
  for (const auto& [opening, reference] : statistics) {
    for (const int axis : {0, 1}) {
      const Pipeline pipeline = on_cpu("i16", fmt::format("{}, axis={})", opening, axis));
      for (const Dims& shape : {Dims{30'001, 3}, Dims{3, 9001}, Dims{150, 700}, Dims{99, 37}}) {
        const auto x = random_numbers<std::int16_t>(shape[0] * shape[1], -99, 99);
        std::vector<Line> lines(shape[1 - axis]);
        for (std::size_t i = 0; i < x.size(); ++i) {
          lines[axis == 0 ? i % shape[1] : i / shape[1]].push_back(x[i]);
        }
        const Line got = result_of(pipeline, view(x.data(), shape));
        ASSERT_EQ(got.size(), lines.size());
        for (std::size_t k = 0; k < got.size(); ++k) {
          ASSERT_NEAR(got[k], reference(lines[k]), 1e-9)
              << fmt::format("{} {} {}", opening, axis, shape);
        }
      }
    }
  }
}

TEST(CpuExecutor, ExtremesShareASearchOnlyOfTheSameTerm) {
  std::vector<float> x(2000);
  std::iota(x.begin(), x.end(), -500.0F);
  EXPECT_EQ(result_of(on_cpu("f32", "max(x) - min(x) + max(-x)"), view(x))[0], 2499);
  EXPECT_THAT(
      result_of(on_cpu("f32", "max(x, axis=1) - min(x, axis=1)"), view(x.data(), {20, 100})),
      testing::Each(99));
}

TEST(CpuExecutor, AMeanHasTheSameBitsBesideOtherStatistics) {
  const auto x = random_numbers<double>(5001, -1e3, 1e9);
  EXPECT_EQ(result_of(on_cpu("f64", "mean(x)"), view(x)),
            result_of(on_cpu("f64", "mean(x) + 0 * (var(x) + max(x))"), view(x)));
}

TEST(CpuExecutor, AColumnsVarianceSurvivesAnOutlierAtItsTop) {
  constexpr std::int64_t rows = 3000;
  constexpr std::int64_t columns = 300;
  std::vector<double> x(rows * columns, 1e9 + 0.1);
  std::fill_n(x.begin(), columns, 0.1);
  const double gap = x.back() - x.front();
  const double wanted = gap * gap * (rows - 1) / (rows * rows);
  EXPECT_THAT(result_of(on_cpu("f64", "var(x, axis=0)"), view(x.data(), {rows, columns})),
              testing::Each(testing::DoubleNear(wanted, 1e-13 * wanted)));
}

// Rows that are shorter and longer than the taps and than a block, along either axis, and a
// view whose neighbours are not neighbours in memory.
TEST(CpuExecutor, FiltersRoundAsOneFusedSumInOrder) {
  constexpr std::int64_t taps = 21;
  const auto x = random_numbers<std::int16_t>(6000, -3e4, 3e4);
  for (const int axis : {0, 1}) {
    const Pipeline pipeline = Pipeline::parse(
        fmt::format("pipeline.outputs = ['y']\ninputs.x = 'i16'\ntables.t = {{ expr = '1 / (i + "
                    "3)', type = 'f32', size = {} }}\nnodes.y = 'fir(x, t, axis={})'",
                    taps, axis),
        {.device = "cpu"});
    for (const Dims& shape : {Dims{2, 1500}, Dims{300, 10}, Dims{30, 100}}) {
      for (const std::int64_t step : {1, 2}) {
        const Dims strides{step * shape[1], step};
        const std::vector<double> y = result_of(pipeline, view(x.data(), shape, strides));
        for (std::int64_t i = 0; i < 3000; ++i) {
          const std::int64_t position = axis == 0 ? i / shape[1] : i % shape[1];
          float sum = 0;
          for (std::int64_t k = 0; k < taps && k <= position; ++k) {
            sum =
                std::fmaf(static_cast<float>(1.0 / (k + 3)), x[i * step - k * strides[axis]], sum);
          }
          ASSERT_EQ(y[i], sum) << fmt::format("{} axis {} step {} at {}", shape, axis, step, i);
        }
      }
    }
  }
}

TEST(CpuExecutor, LooksUpWholeRows) {
  const auto x = random_numbers<std::int32_t>(40'001, 0, 50);
  for (const int width : {2, 3, 4}) {
    const Pipeline pipeline = Pipeline::parse(
        fmt::format("pipeline.outputs = ['y']\ninputs.x = 'i32'\ntables.t = {{ expr = 'i', type = "
                    "'i32', size = {} }}\nnodes.r = 'reshape(t, [50, {}])'\nnodes.y = 'r[x, 0] + "
                    "1000 * r[x, 1] + 1000000 * r[x, {}]'",
                    50 * width, width, width - 1),
        {.device = "cpu"});
    const std::vector<double> y = result_of(pipeline, view(x));
    for (std::size_t i = 0; i < x.size(); ++i) {
      ASSERT_EQ(y[i], 1'001'001 * width * x[i] + 1000 + 1'000'000 * (width - 1));
    }
  }
}

TEST(CpuExecutor, ReadsAnyStrides) {
  std::vector<std::int32_t> x(5 * 7 * 40);
  std::iota(x.begin(), x.end(), 0);
  const std::vector<double> y = result_of(on_cpu("i32", "x + 10000 * index(x, 1)"),
                                          view(x.data() + 39, {7, 40, 5}, {40, -1, 280}));
  for (int i = 0; i < 1400; ++i) {
    ASSERT_EQ(y[i], 39 + i / 200 * 40 - i / 5 % 40 + i % 5 * 280 + 10000 * (i / 5 % 40));
  }
}

TEST(CpuExecutor, SwapsInterleavedChannels) {
  std::vector<std::uint8_t> x = random_numbers<std::uint8_t>(3 * 1000, 0, 256);
  const std::vector<double> y = result_of(
      on_cpu("u8", "stack([x[:, 2], x[:, 1], x[:, 0]], axis=-1)"), view(x.data(), {1000, 3}));
  for (int i = 0; i < 3000; ++i) ASSERT_EQ(y[i], x[i / 3 * 3 + 2 - i % 3]);
}

TEST(CpuExecutor, AnOutputMayOverwriteAnInputThatOthersRead) {
  Pipeline pipeline = Pipeline::parse(
      "pipeline.outputs = ['y', 'z', 'total']\ninputs.x = 'f32'\n"
      "nodes = { y = 'x + 1', z = 'x', total = 'sum(x)' }",
      {.device = "cpu"});
  std::vector<float> x(1024, 2);
  std::vector<float> z(1024);
  float total = 0;
  pipeline.run_into({{"x", view(x)}},
                    {{"y", view(x)}, {"z", view(z)}, {"total", view(&total, {})}});
  EXPECT_THAT(x, testing::Each(3));
  EXPECT_THAT(z, testing::Each(2));
  EXPECT_EQ(total, 2048);
}

TEST(CpuExecutor, WritesALongOutputPastTheCachesAtAnyAlignment) {
  constexpr std::int64_t n = (3 << 20) + 77;
  Pipeline pipeline = on_cpu("u8", "index(x, 0) + x");
  const std::vector<std::uint8_t> x(n, 1);
  for (const std::int64_t shift : {1, 2}) {
    std::vector<std::int64_t> y(n + 3);
    pipeline.run_into({{"x", view(x)}}, {{"y", view(y.data() + shift, {n})}});
    const std::int64_t* at = y.data() + shift - 1;
    std::int64_t right = 0;
    while (right <= n && at[right] == right) ++right;
    EXPECT_EQ(right, n + 1);
    EXPECT_EQ(at[n + 1], 0);
  }
}

TEST(CpuExecutor, AnyByteButZeroIsTrue) {
  const std::vector<std::uint8_t> bytes{0, 1, 2, 255};
  View x = view(bytes);
  x.type = Type::boolean;
  EXPECT_THAT(result_of(on_cpu("bool", "i32(x) + 2 * i32(~x)"), x),
              testing::ElementsAre(2, 1, 1, 1));
  EXPECT_THAT(result_of(on_cpu("bool", "compress(x, index(x, 0))"), x),
              testing::ElementsAre(1, 2, 3));
}

TEST(CpuExecutor, SortsAndScans) {
  for (const std::size_t n : {0, 100, 5000, 100'000}) {
    const auto x = random_numbers<double>(n, -1e3, 1e3);
    std::vector<double> wanted = x;
    std::sort(wanted.begin(), wanted.end());
    EXPECT_EQ(result_of(on_cpu("f64", "sort(x)"), view(x)), wanted);
    std::partial_sum(x.begin(), x.end(), wanted.begin());
    EXPECT_EQ(result_of(on_cpu("f64", "cumsum(x)"), view(x)), wanted);
  }
}

// Keys that differ in few bits, in low bits only, or over many orders of size, with an outlier.
TEST(CpuExecutor, SortsUnevenKeys) {
  for (const std::int64_t n : {14, 34, 3000, 140'000}) {
    for (const double power : {0.0, 1e-9, 1.0, 30.0}) {
      std::vector<double> x = random_numbers<double>(n, 0, 3);
      for (double& value : x) value = power == 0 ? std::floor(value) : std::pow(value, power);
      x[n / 3] = -1e30;
      for (const char* formula : {"sort(x)", "sort(f32(x))"}) {
        if (formula[5] == 'f')
          std::transform(x.begin(), x.end(), x.begin(), [](float e) { return e; });
        std::vector<double> wanted = x;
        std::sort(wanted.begin(), wanted.begin() + n / 2);
        std::sort(wanted.begin() + n / 2, wanted.end());
        ASSERT_EQ(result_of(on_cpu("f64", formula), view(x.data(), {2, n / 2})), wanted);
        std::inplace_merge(wanted.begin(), wanted.begin() + n / 2, wanted.end());
        ASSERT_EQ(result_of(on_cpu("f64", formula), view(x)), wanted);
      }
    }
  }
}

// Threads deal them into buckets, of which one takes nearly all, or each takes a few.
TEST(CpuExecutor, SortsALongRowOnAnyNumberOfThreads) {
  for (const double power : {0.0, 1.0, 30.0}) {
    std::vector<double> x = random_numbers<double>(300'001, 0, 3);
    for (double& value : x) value = std::pow(value, power);
    x[7] = -1;
    const std::vector<double> y = result_of(on_cpu("f64", "sort(x)", 1), view(x));
    EXPECT_EQ(result_of(on_cpu("f64", "sort(x)", 3), view(x)), y);
    std::sort(x.begin(), x.end());
    EXPECT_EQ(y, x);
  }
}

TEST(CpuExecutor, PipelinesShareThreadsAndKeepTheirOwnValues) {
  const std::vector<float> x(300'000, 1);
  const auto count = [&](int p) {
    Pipeline pipeline = on_cpu("f32", "sum(x ** x * p)");
    pipeline.set("p", p);
    for (int run = 0; run < 5; ++run) {
      EXPECT_EQ(pipeline.run({{"x", view(x)}})["y"].item<double>(), 300'000.0 * p);
    }
  };
  std::vector<std::jthread> callers;
  for (int p = 1; p <= 4; ++p) callers.emplace_back(count, p);
}

TEST(CpuExecutor, RunsInAForkedChild) {
  const std::vector<float> x(300'000, 1);
  Pipeline pipeline = on_cpu("f32", "sum(x ** x)");
  const auto is_right = [&] { return pipeline.run({{"x", view(x)}})["y"].item<double>() == 3e5; };
  ASSERT_TRUE(is_right());
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "the sanitizers cannot start threads after a fork";
#endif
  const pid_t child = fork();
  if (child == 0) _exit(is_right() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(CpuExecutor, RunsWhereTheSystemRefusesThreads) {
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
  GTEST_SKIP() << "the sanitizers cannot start threads after a fork";
#endif
  const pid_t child = fork();
  if (child == 0) {
    pthread_attr_t huge_stack;
    pthread_attr_init(&huge_stack);
    pthread_attr_setstacksize(&huge_stack, std::size_t{1} << 60);
    if (pthread_setattr_default_np(&huge_stack) != 0) _exit(2);
    const std::vector<float> x(300'000, 1);
    _exit(result_of(on_cpu("f32", "sum(x ** x)"), view(x))[0] == 3e5 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace perch
