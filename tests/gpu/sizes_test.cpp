#include <algorithm>
#include <numeric>

#include "tests/gpu/gpu_support.h"

namespace perch::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Sizes = Gpu;
using HugeArrays = Gpu;
using Algorithms = Gpu;

constexpr std::int64_t gibibyte = std::int64_t{1} << 30;

std::int64_t statistic(std::string_view formula, const View& x) {
  return on_gpu(name_of(x.type), formula).run({{"x", x}})["y"].item<std::int64_t>();
}

// Applies `change` to each row of a copy of `values`.
template <class T, class Change>
std::vector<T> by_rows(std::vector<T> values, std::int64_t length, const Change& change) {
  for (auto row = values.begin(); row != values.end(); row += length) change(row, row + length);
  return values;
}

template <class T>
void expect_scans_and_sorts() {
  Pipeline sums = on_gpu(name_of(type_of<T>()), "cumsum(x, axis=1)");
  Pipeline sorted = on_gpu(name_of(type_of<T>()), "sort(x, axis=1)");
  for (const Dims& shape : {Dims{1, 1}, {1, 100'003}, {1000, 7}, {37, 3001}, {2, 50'001}}) {
    // Small whole numbers, so that every order of addition is exact.
    const auto x = generate(shape[0] * shape[1], [](std::int64_t at) {
      return static_cast<T>(static_cast<int>(scrambled(at) % 201) - 100);
    });
    const auto result_of = [&](Pipeline& pipeline) {
      return pipeline.run({{"x", view(x.data(), shape)}})["y"].template to_vector<T>();
    };
    EXPECT_TRUE(result_of(sums) ==
                by_rows(x, shape[1], [](auto from, auto to) { std::partial_sum(from, to, from); }))
        << fmt::format("{}{}", type_of<T>(), shape);
    EXPECT_TRUE(result_of(sorted) ==
                by_rows(x, shape[1], [](auto from, auto to) { std::sort(from, to); }))
        << fmt::format("{}{}", type_of<T>(), shape);
  }
}

TEST_F(Sizes, OfAnyLengthAndAlignmentTouchOnlyTheirOwnElements) {
  Pipeline twice = on_gpu("f32", "x * 2");
  Pipeline total = on_gpu("f32", "sum(x)");
  for (const std::int64_t count : {0, 1, 7, 4096, 1'000'003}) {
    for (const std::int64_t start : {0, 1}) {
      const auto values =
          generate(start + count, [](std::int64_t at) { return static_cast<float>(at % 8); });
      const DeviceVector<float> x(values);
      const DeviceVector<float> y(start + count + 4);
      twice.run_into({{"x", x.part(start, count)}}, {{"y", y.part(start, count)}});
      EXPECT_TRUE(y.read() == generate(start + count + 4,
                                       [&](std::int64_t at) {
                                         return at < start + count ? values[at] * 2 : 0;
                                       }))
          << count;
      EXPECT_EQ(total.run({{"x", x.part(start, count)}})["y"].item<double>(),
                std::accumulate(values.begin(), values.end(), 0.0));
    }
  }
}

TEST_F(Sizes, OfImagesAtAnyAddressTakeTheWindowSchedule) {
  constexpr std::int64_t rows = 512;
  constexpr std::int64_t columns = 1024;
  constexpr std::int64_t count = rows * (columns - 4);
  Pipeline slope = on_gpu("f32", "x[:, 4:] - x[:, 1:-3]");
  const DeviceVector<float> x(generate(rows * columns + 4, [](std::int64_t at) {
    return static_cast<float>(scrambled(at) % 1000);
  }));
  const std::vector<float> values = x.read();
  for (const auto& [from, to] : {std::pair(0, 0), {1, 0}, {0, 3}, {4, 4}, {2, 1}}) {
    const DeviceVector<float> y(count + to);
    slope.run_into({{"x", device_view(x.data() + from, {rows, columns})}},
                   {{"y", device_view(y.data() + to, {rows, columns - 4})}});
    const auto expected = generate(count, [&, from = from](std::int64_t at) {
      const std::int64_t first = from + at / (columns - 4) * columns + at % (columns - 4);
      return values[first + 4] - values[first + 1];
    });
    EXPECT_TRUE(y.read(to) == expected) << from << " to " << to;
  }
}

TEST_F(Sizes, OfZeroGiveEmptyArraysAndIdentities) {
  const auto of_nothing = [](const char* formula) {
    Pipeline pipeline = on_gpu("f32", formula);
    return run_on<float>(pipeline, std::vector<float>());
  };
  EXPECT_THAT(of_nothing("x + 1"), IsEmpty());
  EXPECT_THAT(of_nothing("cumsum(x)"), IsEmpty());
  EXPECT_THAT(of_nothing("sort(x)"), IsEmpty());
  EXPECT_THAT(of_nothing("compress(x > 0, x)"), IsEmpty());
  EXPECT_THAT(of_nothing("sum(x)"), ElementsAre(0));
  EXPECT_THAT(of_nothing("histogram(x, bins=2, lo=0, hi=1)"), ElementsAre(0, 0));
  EXPECT_THROW(of_nothing("min(x)"), Error);
}

TEST_F(Sizes, MayGrowAndShrinkBetweenRunsThatKeepScratch) {
  Pipeline counts = on_gpu("f32", "histogram(x - mean(x), bins=2, lo=-1, hi=1)");
  for (const std::int64_t half : {3, 700'000, 5, 3'000'000, 700'000}) {
    const auto x = generate(2 * half, [](std::int64_t at) { return 10.0F + at % 2; });
    EXPECT_THAT(run_on<std::int64_t>(counts, x), ElementsAre(half, half));
  }
}

TEST_F(Sizes, InPlaceIsRightAndAShiftedOverlapIsRefused) {
  const DeviceVector<float> x(std::vector{1.0F, 2.0F});
  on_gpu("f32", "x - x * 0.25").run_into({{"x", x.all()}}, {{"y", x.all()}});
  EXPECT_THAT(x.read(), ElementsAre(0.75, 1.5));

  const DeviceVector<float> b(std::vector{1.0F, 2.0F, 3.0F, 4.0F});
  EXPECT_THAT(
      [&] {
        on_gpu("f32", "x + 10").run_into({{"x", b.part(0, 3)}}, {{"y", b.part(1, 3)}});
      },
      throws_error("\"y\""));
  EXPECT_THAT(b.read(), ElementsAre(1, 2, 3, 4));
}

TEST_F(Algorithms, ScanAndSortRowsOfAnyLength) {
  expect_scans_and_sorts<float>();
  expect_scans_and_sorts<double>();
  expect_scans_and_sorts<std::int64_t>();
}

TEST_F(Algorithms, ScanFloatsInDoublePrecision) {
  Pipeline sums = on_gpu("f32", "cumsum(x)");
  EXPECT_THAT(run_on<float>(sums, std::vector{16777216.0F, 1.0F, 1.0F, -16777216.0F}),
              ElementsAre(16777216, 16777216, 16777218, 2));
}

TEST_F(Algorithms, CompressElementsOfEverySizeForLaterNodes) {
  for (const char* type : {"u8", "i16", "f32", "f64"}) {
    Pipeline kept = on_gpu("i32", fmt::format("compress(x % 3 == 0, {}(x)) + 1", type));
    for (const std::int64_t count : {100'003, 10}) {
      const auto x = generate(count, [](std::int64_t at) { return int(scrambled(at) % 200); });
      std::vector<int> expected;
      for (const int value : x) {
        if (value % 3 == 0) expected.push_back(value + 1);
      }
      EXPECT_TRUE(run_on<int>(kept, x) == expected) << type;
    }
  }
}

TEST_F(HugeArrays, PastTwoToThe31AreMappedWhole) {
  const std::int64_t count = 2 * gibibyte + 5;
  if (free_device_bytes() < 5 * gibibyte) GTEST_SKIP() << "needs 5 GB of device memory";
  DeviceVector<std::uint8_t> x(count, 1);
  x.write(count - 2, {5, 6});
  const DeviceVector<std::uint8_t> y(count + 1);
  on_gpu("u8", "x + 1").run_into({{"x", x.all()}}, {{"y", y.part(0, count)}});
  EXPECT_THAT(y.read(count - 3), ElementsAre(2, 6, 7, 0));
  EXPECT_EQ(statistic("sum(x)", y.all()), 2 * count + 9);
  EXPECT_EQ(statistic("histogram(x, bins=2, lo=0, hi=4)[0]", x.all()), count - 2);
  EXPECT_EQ(statistic("sum(compress(x > 1, x))", x.all()), 11);
}

TEST_F(HugeArrays, PastTwoToThe32AreReducedAndScanned) {
  const std::int64_t count = 4 * gibibyte + 1;
  if (free_device_bytes() < 5 * gibibyte) GTEST_SKIP() << "needs 5 GB of device memory";
  DeviceVector<std::uint8_t> x(count);
  x.write(1, {1});
  x.write(count - 1, {2});
  EXPECT_EQ(statistic("sum(x)", x.all()), 3);
  EXPECT_EQ(statistic("argmax(x)", x.all()), 4294967296);

  if (free_device_bytes() < 65 * gibibyte) GTEST_SKIP() << "the running sum needs 65 GB more";
  const DeviceVector<std::uint64_t> y(count);
  on_gpu("u8", "cumsum(x)").run_into({{"x", x.all()}}, {{"y", y.all()}});
  EXPECT_THAT(y.read(count - 2), ElementsAre(1, 3));
}

TEST_F(HugeArrays, ThatDoNotFitAreAnErrorAfterWhichThePipelineWorks) {
  // Neither 8 TB result can exist: one is an output, the other is the executor's own.
  const DeviceVector<double> x(std::vector<double>(1 << 20, 1));
  for (const char* formula : {"x[:, None] * x", "sort(x[:, None] * x, axis=1)[-1]"}) {
    Pipeline pipeline = on_gpu("f64", formula);
    const auto run = [&](std::int64_t count) {
      return pipeline.run({{"x", x.part(0, count)}})["y"].to_vector<double>();
    };
    EXPECT_THAT(run(2), testing::Each(1.0));
    EXPECT_THAT([&] { run(1 << 20); }, throws_error("out of memory")) << formula;
    EXPECT_THAT(run(3), testing::Each(1.0));
  }
}

}  // namespace
}  // namespace perch::test
