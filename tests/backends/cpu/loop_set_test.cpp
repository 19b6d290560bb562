#include "backends/cpu/simd/loop_set.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "backends/cpu/reduce/tuning.h"
#include "backends/cpu/simd/keys.h"

namespace perch::cpu {
namespace {

constexpr std::size_t run_lengths[] = {1, 3, 8, 15, 16, 33, 63, 100, block_length};

template <class T>
Summary summary_of(const LoopSet& loops, const std::vector<T>& x, Wanted wanted) {
  Summary all;
  loops.summarize(all, x.data(), x.data(), type_of<T>(), x.size(), wanted, {});
  return all;
}

// The numbers from `start` up have a sum and a variance in closed form.
template <class T>
void expect_moments(const LoopSet& loops, std::size_t n, T start) {
  std::vector<T> x(n);
  std::iota(x.begin(), x.end(), start);
  const auto count = static_cast<double>(n);
  const Summary all = summary_of(loops, x, {.sum = true, .squares = true, .range = true});
  EXPECT_EQ(all.sum, count * (start + (count - 1) / 2)) << loops.name << ' ' << n;
  EXPECT_EQ(all.sum, summary_of(loops, x, {.sum = true}).sum);
  EXPECT_EQ(moments_of(count, all.shift, all.distances, all.squares).squares,
            count * (count * count - 1) / 12)
      << loops.name << ' ' << n;
}

TEST(CpuLoops, SummariesKeepTheVarianceOfValuesFarFromZero) {
  for (const LoopSet* loops : available_loop_sets()) {
    for (const std::size_t n : run_lengths) {
      expect_moments(*loops, n, 16e6F);
      expect_moments(*loops, n, -1e12);
    }
  }
}

TEST(CpuLoops, SummariesOrderZerosAndNansWhereverTheyLie) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const float rising[] = {-std::nanf(""), -infinity, -2, -1e-42F,  -0.0F,
                          0.0F,           1e-42F,    2,  infinity, std::nanf("")};
  for (const LoopSet* loops : available_loop_sets()) {
    for (const std::size_t n : run_lengths) {
      for (std::size_t pair = 0; n > 1 && pair < 100; ++pair) {
        const std::size_t common = pair / 10;
        const std::size_t rare = pair % 10;
        std::vector<float> x(n, rising[common]);
        x[(n - 1 + 37 * pair) % n] = rising[rare];
        const bool moments = pair % 3 == 0;
        const KeyRange range = summary_of(*loops, x, {moments, moments, true}).range;
        ASSERT_EQ(range.least, key_of(rising[std::min(common, rare)])) << loops->name << ' ' << n;
        ASSERT_EQ(range.greatest, key_of(rising[std::max(common, rare)]))
            << loops->name << ' ' << n;
      }
    }
  }
}

template <class Index>
void expect_gathers(const LoopSet& loops) {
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
          << loops.name;
    }
  };
  expect_channels(loops.find_loop(Prim::load, Type::f32, type_of<Index>()), 1);
  if (sizeof(Index) == 4 && loops.gather_rows != nullptr)
    expect_channels(loops.gather_rows, row_channels);
}

TEST(CpuLoops, GathersEntriesAndRows) {
  for (const LoopSet* loops : available_loop_sets()) {
    expect_gathers<std::uint8_t>(*loops);
    expect_gathers<std::uint16_t>(*loops);
    expect_gathers<std::int32_t>(*loops);
    expect_gathers<std::int64_t>(*loops);
  }
}

}  // namespace
}  // namespace perch::cpu
