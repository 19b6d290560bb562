#include "backends/cpu/simd/kit.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "backends/cpu/reduce/partial.h"

namespace perch::cpu {
namespace {

constexpr std::size_t run_lengths[] = {1, 3, 8, 15, 16, 33, 63, 100, block_length};

template <class T>
Survey survey_of(const Kit& kit, const std::vector<T>& x, Wanted wanted) {
  Survey all;
  kit.survey(all, x.data(), x.data(), type_of<T>(), x.size(), wanted, {});
  return all;
}

// The numbers from `start` up have a sum and a variance in closed form.
template <class T>
void expect_moments(const Kit& kit, std::size_t n, T start) {
  std::vector<T> x(n);
  std::iota(x.begin(), x.end(), start);
  const auto count = static_cast<double>(n);
  const Survey all = survey_of(kit, x, {.sum = true, .squares = true, .range = true});
  EXPECT_EQ(all.sum, count * (start + (count - 1) / 2)) << kit.name << ' ' << n;
  EXPECT_EQ(all.sum, survey_of(kit, x, {.sum = true}).sum);
  EXPECT_EQ(moments_of(count, all.shift, all.distances, all.squares).squares,
            count * (count * count - 1) / 12)
      << kit.name << ' ' << n;
}

TEST(CpuKit, SurveysKeepTheVarianceOfValuesFarFromZero) {
  for (const Kit* kit : available_kits()) {
    for (const std::size_t n : run_lengths) {
      expect_moments(*kit, n, 16e6F);
      expect_moments(*kit, n, -1e12);
    }
  }
}

TEST(CpuKit, SurveysOrderZerosAndNansWhereverTheyLie) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const float rising[] = {-std::nanf(""), -infinity, -2, -1e-42F,  -0.0F,
                          0.0F,           1e-42F,    2,  infinity, std::nanf("")};
  for (const Kit* kit : available_kits()) {
    for (const std::size_t n : run_lengths) {
      for (std::size_t pair = 0; n > 1 && pair < 100; ++pair) {
        const std::size_t common = pair / 10;
        const std::size_t rare = pair % 10;
        std::vector<float> x(n, rising[common]);
        x[(n - 1 + 37 * pair) % n] = rising[rare];
        const bool moments = pair % 3 == 0;
        const KeyRange range = survey_of(*kit, x, {moments, moments, true}).range;
        ASSERT_EQ(range.least, key_of(rising[std::min(common, rare)])) << kit->name << ' ' << n;
        ASSERT_EQ(range.greatest, key_of(rising[std::max(common, rare)])) << kit->name << ' ' << n;
      }
    }
  }
}

template <class Index>
void expect_gathers(const Kit& kit) {
  std::vector<float> table(260);
  std::iota(table.begin(), table.end(), 0.0F);
  std::vector<Index> at(2 * group_length);
  for (std::size_t i = 0; i < at.size(); ++i) at[i] = static_cast<Index>(i * 13 % 64 * 4);
  const Value addresses{at.data(), group_length};
  std::vector<float> out(row_channels * block_length);
  const auto expect_channels = [&](Loop loop, std::size_t channels) {
    loop(out.data(), {table.data()}, addresses, addresses, at.size(), {.offset = 4});
    for (std::size_t i = 0; i < channels * at.size(); ++i) {
      ASSERT_EQ(out[i % channels * block_length + i / channels],
                at[i / channels] + 4 + i % channels)
          << kit.name;
    }
  };
  expect_channels(kit.find_loop(Prim::load, Type::f32, type_of<Index>()), 1);
  if (sizeof(Index) == 4 && kit.gather_rows != nullptr)
    expect_channels(kit.gather_rows, row_channels);
}

TEST(CpuKit, GathersEntriesAndRows) {
  for (const Kit* kit : available_kits()) {
    expect_gathers<std::uint8_t>(*kit);
    expect_gathers<std::uint16_t>(*kit);
    expect_gathers<std::int32_t>(*kit);
    expect_gathers<std::int64_t>(*kit);
  }
}

}  // namespace
}  // namespace perch::cpu
