#include "backends/cpu/simd/loop_set.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "backends/cpu/raster/row_fetch.h"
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

TEST(CpuLoops, ChannelsAreTakenApartAndJoined) {
  for (const LoopSet* loops : available_loop_sets()) {
    for (std::size_t turn = 0; turn < 12 * std::size(run_lengths); ++turn) {
      const std::size_t bytes = 1U << turn % 4;
      const std::size_t width = 2 + turn / 4 % 3;
      const std::size_t n = run_lengths[turn / 12];
      std::vector<std::uint8_t> pixels(n * width * bytes);
      for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = i % 251;
      std::vector<std::vector<std::uint8_t>> planes(width, std::vector<std::uint8_t>(n * bytes));
      const void* channels[4] = {};
      for (std::size_t k = 0; k < width; ++k) {
        loops->pick(planes[k].data(), &pixels[k * bytes], static_cast<std::int64_t>(width), bytes,
                    n);
        for (std::size_t i = 0; i < n * bytes; ++i)
          ASSERT_EQ(planes[k][i], pixels[(i / bytes * width + k) * bytes + i % bytes])
              << loops->name;
        channels[k] = planes[k].data();
      }
      std::vector<std::uint8_t> joined(pixels.size());
      loops->interleave(joined.data(), channels, width, bytes, n);
      ASSERT_EQ(joined, pixels) << loops->name;
    }
  }
}

TEST(CpuLoops, ElementsArePickedAtAnyStride) {
  std::vector<std::uint16_t> in(9 * 1100);
  std::iota(in.begin(), in.end(), 0);
  for (const LoopSet* loops : available_loop_sets()) {
    for (std::int64_t stride = -2; stride <= 9; ++stride) {
      std::vector<std::uint16_t> out(1100);
      const std::int64_t first = stride < 0 ? 3001 : 1;
      loops->pick(out.data(), &in[first], stride, sizeof in[0], out.size());
      for (std::int64_t i = 0; i < std::ssize(out); ++i)
        ASSERT_EQ(out[i], first + i * stride) << loops->name;
    }
  }
}

TEST(CpuLoops, AnyBytesAreCopiedPastTheCaches) {
  std::vector<std::uint8_t> in(400);
  std::iota(in.begin(), in.end(), 1);
  for (const LoopSet* loops : available_loop_sets()) {
    for (const std::size_t first : {0, 1, 16, 44}) {
      for (const std::size_t bytes : {3, 48, 64, 250}) {
        std::vector<std::uint8_t> out(in.size());
        std::vector<std::uint8_t> wanted(in.size());
        std::copy_n(&in[5], bytes, &wanted[first]);
        loops->copy_uncached(&out[first], &in[5], bytes);
        loops->flush_uncached();
        ASSERT_EQ(out, wanted) << loops->name;
      }
    }
  }
}

TEST(CpuLoops, ARowIsFetchedFromAnyPlaces) {
  std::vector<std::int64_t> places;
  for (std::int64_t i = 0; i < 700; ++i)
    places.push_back(i < 200 ? i * 7 / 5 : i < 400 ? i : i * i % 37);
  for (const LoopSet* loops : available_loop_sets()) {
    for (const std::int64_t bytes : {1, 2, 4, 8}) {
      std::vector<std::byte> in(400 * bytes);
      for (std::size_t i = 0; i < in.size(); ++i) in[i] = static_cast<std::byte>(i % 251);
      std::vector<std::byte> out(places.size() * bytes + RowFetch::overrun);
      RowFetch(places, bytes, *loops).copy(out.data(), in.data());
      for (std::int64_t i = 0; i < std::ssize(places) * bytes; ++i)
        ASSERT_EQ(out[i], in[places[i / bytes] * bytes + i % bytes]) << loops->name << ' ' << i;
    }
  }
}

template <class Sample>
void expect_taps(const LoopSet& loops, TapForm form) {
  constexpr std::size_t n = 171;
  std::vector<Sample> samples(n + 2);
  std::vector<float> weights(n + 2);
  for (std::size_t i = 0; i < n + 2; ++i) {
    samples[i] = static_cast<Sample>(i * 37 % 251);
    weights[i] = static_cast<float>(i % 5) / 7;
  }
  if constexpr (std::is_same_v<Sample, float>) {
    if (form == TapForm::optional) samples[50] = HUGE_VALF;
  }
  const Tap taps[] = {{&samples[0], to_word(weights[1]), &weights[0]},
                      {&samples[2], to_word(weights[3]), &weights[2]}};
  std::vector<float> out(n);
  loops.find_tap_loop(Type::f32, type_of<Sample>(), form)(
      out.data(), {weights.data(), group_length}, {taps, 2}, n, {});
  for (std::size_t i = 0; i < n; ++i) {
    float sum = weights[i];
    for (const std::size_t k : {0, 2}) {
      const float weight =
          weights[form == TapForm::rounded || form == TapForm::fused ? k + 1 : i + k];
      const float sample = samples[i + k];
      if (form == TapForm::optional && weight == 0) continue;
      sum = form == TapForm::rounded ? weight * sample + sum : std::fma(weight, sample, sum);
    }
    ASSERT_EQ(out[i], sum) << loops.name << ' ' << i;
  }
}

TEST(CpuLoops, TapsAreAddedInTurn) {
  for (const LoopSet* loops : available_loop_sets()) {
    for (const TapForm form : {TapForm::fused, TapForm::varying}) {
      expect_taps<float>(*loops, form);
      expect_taps<std::uint8_t>(*loops, form);
      expect_taps<std::uint16_t>(*loops, form);
    }
    expect_taps<float>(*loops, TapForm::rounded);
    expect_taps<float>(*loops, TapForm::optional);
  }
}

}  // namespace
}  // namespace perch::cpu
