// The laws of the combiners: however terms are split and the partials merged, the result is that of
// a plain computation in long double on all of them.
#include "core/ir/scalar/combiner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

namespace perch {
namespace {

constexpr Statistic all_statistics[] = {Statistic::sum, Statistic::prod,   Statistic::mean,
                                        Statistic::var, Statistic::std,    Statistic::min,
                                        Statistic::max, Statistic::argmin, Statistic::argmax};

template <class T>
struct Sample {
  std::vector<T> values;
  std::vector<std::uint8_t> mask;

  [[nodiscard]] TermRun run(std::size_t begin, std::size_t end) const {
    return {values.data() + begin, mask.data() + begin, end - begin,
            static_cast<std::int64_t>(begin)};
  }
};

// Floats lie near 1, where their product stays finite, or far from 0. Some samples have special
// values or many ties, and some have few terms or none.
template <class T>
Sample<T> random_sample(std::mt19937_64& random) {
  using Limits = std::numeric_limits<T>;
  const T special[] = {0, static_cast<T>(-0.0), Limits::infinity(),
                       static_cast<T>(-Limits::infinity()), Limits::quiet_NaN()};
  const std::size_t n = random() % 2 == 0 ? random() % 6 : random() % 200;
  const std::uint64_t kept_in_four = random() % 7;
  const std::uint64_t kind = random() % 5;
  const std::uint64_t specials = 2 + random() % 4;
  Sample<T> sample;
  for (std::size_t i = 0; i < n; ++i) {
    auto value = static_cast<T>(random());
    if constexpr (std::is_floating_point_v<T>) {
      const double unit = static_cast<double>(random() >> 11U) * 0x1p-53;
      value = static_cast<T>(kind == 0 ? 0.1 / Limits::epsilon() + 9 * unit : 0.5 + unit);
      if (kind == 1 && random() % 2 == 0) value = -value;
      if (kind == 2 && random() % n < 3) value = special[random() % specials];
      if (kind == 3) value = special[random() % 2];
    }
    sample.values.push_back(kind == 4 ? static_cast<T>(random() % 3) : value);
    sample.mask.push_back(random() % 4 < kept_in_four ? 1 : 0);
  }
  return sample;
}

// Adds the terms in random pieces, some of them empty, and merges the pieces in a random order, as
// they are or packed.
template <class T>
Partial merged_pieces(const HostCombiner& host, const Sample<T>& sample, std::mt19937_64& random) {
  std::vector<std::size_t> cuts{0, sample.values.size()};
  for (std::size_t more = random() % 12; more > 0; --more) cuts.push_back(random() % (cuts[1] + 1));
  std::sort(cuts.begin(), cuts.end());
  std::vector<Partial> pieces(cuts.size() - 1, host.start);
  for (std::size_t k = 0; k < pieces.size(); ++k) {
    if (random() % 4 != 0) {
      host.add(pieces[k], sample.run(cuts[k], cuts[k + 1]));
      continue;
    }
    for (std::size_t i = cuts[k]; i < cuts[k + 1]; ++i) {
      host.add_each(&pieces[k], sample.run(i, i + 1), 1);
    }
  }
  for (; pieces.size() > 1; pieces.pop_back()) {
    std::shuffle(pieces.begin(), pieces.end(), random);
    if (random() % 2 == 0) {
      host.merge(&pieces.front(), {&pieces.back(), 1});
      continue;
    }
    Partial packed[2];
    host.pack({&pieces.front(), 1}, &packed[0].state);
    host.pack({&pieces.back(), 1}, &packed[1].state);
    host.merge_packed(&packed[0].state, &packed[1].state, 1);
    pieces.front() = packed[0];
  }
  return pieces[0];
}

struct Expected {
  long double value = 0;
  long double scale = 0;  // what a few roundings are relative to; 0 if the value is exact
};

template <class T>
Expected expected_extreme(Statistic statistic, const Sample<T>& sample) {
  using Limits = std::numeric_limits<T>;
  const bool gives_position = statistic == Statistic::argmin || statistic == Statistic::argmax;
  const long double sign = statistic == Statistic::min || statistic == Statistic::argmin ? 1 : -1;
  long double best = Limits::has_infinity ? HUGE_VALL
                     : sign > 0           ? Limits::max()
                                          : sign * Limits::lowest();
  long double position = -1;
  for (std::size_t i = 0; i < sample.values.size() && !std::isnan(best); ++i) {
    const long double x = sign * sample.values[i];
    const bool lower_zero = !gives_position && x == best && std::signbit(x);
    if (sample.mask[i] != 0 && (position < 0 || std::isnan(x) || x < best || lower_zero)) {
      best = x;
      position = static_cast<long double>(i);
    }
  }
  return {gives_position ? std::max(position, 0.0L) : sign * best};
}

template <class T>
Expected expected(Statistic statistic, std::int32_t ddof, const Sample<T>& sample) {
  if (info_of(statistic).selects()) return expected_extreme(statistic, sample);
  const bool multiplies = statistic == Statistic::prod;
  std::vector<long double> terms;
  std::uint64_t wrapped = multiplies ? 1 : 0;
  long double total = multiplies ? 1 : 0;
  long double magnitudes = 0;
  for (std::size_t i = 0; i < sample.values.size(); ++i) {
    if (sample.mask[i] == 0) continue;
    // Statistics that are floats take each term as an f64.
    const long double x = terms.emplace_back(static_cast<double>(sample.values[i]));
    total = multiplies ? total * x : total + x;
    magnitudes += std::abs(x);
    if constexpr (std::is_integral_v<T>) {
      const auto word = static_cast<std::uint64_t>(sample.values[i]);
      wrapped = multiplies ? wrapped * word : wrapped + word;
    }
  }
  if (multiplies || statistic == Statistic::sum) {
    if (std::is_floating_point_v<T>) return {total, multiplies ? std::abs(total) : magnitudes};
    if (std::is_signed_v<T>) return {static_cast<long double>(static_cast<std::int64_t>(wrapped))};
    return {static_cast<long double>(wrapped)};
  }
  const auto count = static_cast<long double>(terms.size());
  if (statistic == Statistic::mean) return {total / count, magnitudes / count};
  long double distances = 0;
  long double squares = 0;
  for (const long double x : terms) distances += x - terms[0];
  for (const long double x : terms) squares += std::pow(x - terms[0] - distances / count, 2);
  const long double variance = squares / std::max(count - ddof, 0.0L);
  const long double value = statistic == Statistic::var ? variance : std::sqrt(variance);
  return {value, value};
}

testing::AssertionResult agrees(Word word, Type type, Expected wanted) {
  const long double got =
      visit_type(type, [&]<class R>(R) { return static_cast<long double>(from_word<R>(word)); });
  const long double rounding = type == Type::f32 && wanted.scale > 0 ? 0x1p-24L * std::abs(got) : 0;
  if (std::abs(wanted.value) > (type == Type::f32 ? FLT_MAX : DBL_MAX)) wanted.value *= HUGE_VALL;
  const bool same = got == wanted.value && (!is_float(type) || wanted.scale > 0 || got != 0 ||
                                            std::signbit(got) == std::signbit(wanted.value));
  const bool near = std::isfinite(wanted.value) && wanted.scale > 0 &&
                    std::abs(got - wanted.value) <= 2e-14L * wanted.scale + rounding;
  if (same || near || (std::isnan(got) && std::isnan(wanted.value))) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << got << " should be " << wanted.value;
}

template <class T>
class Combiners : public testing::Test {};
using TermTypes = testing::Types<float, double, std::int8_t, std::uint16_t, std::int32_t,
                                 std::int64_t, std::uint64_t>;
TYPED_TEST_SUITE(Combiners, TermTypes, );

TYPED_TEST(Combiners, AnySplitMergedAgreesWithTheWhole) {
  for (int seed = 0; seed < 400; ++seed) {
    std::mt19937_64 random(seed);
    const auto sample = random_sample<TypeParam>(random);
    const std::int32_t ddof = seed % 3;
    for (const Statistic statistic : all_statistics) {
      const HostCombiner host = host_combiner(info_of(statistic).combiner, type_of<TypeParam>());
      const Partial all = merged_pieces(host, sample, random);
      const Type type = result_type(statistic, type_of<TypeParam>());
      std::vector<std::byte> result(size_of(type));
      host.finish({&all, 1}, statistic, ddof, type, result.data());
      const Expected wanted = expected(statistic, ddof, sample);
      // A product that overflows on the way may meet a 0 or not.
      if (statistic == Statistic::prod && std::abs(wanted.value) > DBL_MAX) continue;
      ASSERT_TRUE(agrees(load_word(result.data(), type, 0), type, wanted))
          << info_of(statistic).name << " with seed " << seed;
    }
  }
}

TYPED_TEST(Combiners, AScanGivesTheResultOfEachBeginning) {
  constexpr Type type = type_of<TypeParam>();
  for (int seed = 0; seed < 40; ++seed) {
    std::mt19937_64 random(seed);
    auto sample = random_sample<TypeParam>(random);
    for (const Statistic statistic : all_statistics) {
      const auto scan = host_combiner(info_of(statistic).combiner, type).scan;
      if (scan == nullptr || result_type(statistic, type) != type) continue;
      std::vector<TypeParam> results = sample.values;
      scan(results.data(), results.data(), 1, std::ssize(results));
      std::fill(sample.mask.begin(), sample.mask.end(), 0);
      for (std::size_t i = 0; i < results.size(); ++i) {
        sample.mask[i] = 1;
        Expected wanted = expected(statistic, 0, sample);
        // The reference's sum starts from +0.
        if (statistic == Statistic::sum) wanted.scale += LDBL_MIN;
        if (!is_float(type)) wanted.scale = 0;
        ASSERT_TRUE(agrees(to_word(results[i]), type, wanted))
            << info_of(statistic).name << " with seed " << seed << " at " << i;
      }
    }
  }
}

TEST(Combiner, RunningSumsOfNegativeZerosAreNegative) {
  double x[] = {-0.0, -0.0, 0.0};
  host_combiner(Combiner::sum, Type::f64).scan(x, x, 1, 3);
  EXPECT_TRUE(std::signbit(x[0]) && std::signbit(x[1]) && !std::signbit(x[2]));
}

TEST(Combiner, MergesOnTheHostKeepWhatASumRoundsOff) {
  const double terms[] = {1, 1e100, 2, -1e100};
  for (const auto& [statistic, wanted] :
       {std::pair{Statistic::sum, 3.0}, {Statistic::mean, 0.75}}) {
    const HostCombiner host = host_combiner(info_of(statistic).combiner, Type::f64);
    Partial halves[] = {host.start, host.start};
    for (int i = 0; i < 4; ++i) host.add(halves[i / 2], {.values = &terms[i], .n = 1});
    host.merge(halves, {&halves[1], 1});
    double result = 0;
    host.finish({halves, 1}, statistic, 0, Type::f64, &result);
    EXPECT_EQ(result, wanted);
  }
}

}  // namespace
}  // namespace perch
