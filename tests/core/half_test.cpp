#include <gtest/gtest.h>

#include <cmath>
#include <utility>

#include "core/base/types/types.h"

namespace perch {
namespace {

// As IEEE 754 defines a finite one. Infinity's bits give the power of two that it stands in for.
double value_of_half(Word bits) {
  const auto exponent = static_cast<int>(bits >> 10U);
  const auto fraction = static_cast<double>(bits & 1023U);
  return exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
}

Word half_of(double value) { return convert(to_word(value), Type::f64, Type::f16); }

// Through a nearest f32, a value just beside a tie would land on the tie.
TEST(Half, AnF64IsRoundedOnce) {
  constexpr Word infinity = 0x7C00;
  for (Word bits = 0; bits < infinity; ++bits) {
    const double tie = (value_of_half(bits) + value_of_half(bits + 1)) / 2;
    for (const auto& [sign, sign_bit] : {std::pair{1.0, Word{0}}, {-1.0, Word{0x8000}}}) {
      ASSERT_EQ(convert(sign_bit | bits, Type::f16, Type::f64),
                to_word(sign * value_of_half(bits)));
      ASSERT_EQ(half_of(sign * std::nextafter(tie, 0)), sign_bit | bits);
      ASSERT_EQ(half_of(sign * tie), sign_bit | (bits + bits % 2));
      ASSERT_EQ(half_of(sign * std::nextafter(tie, HUGE_VAL)), sign_bit | (bits + 1));
    }
  }
}

TEST(Half, ValuesBeyondAnF32KeepTheirSign) {
  EXPECT_EQ(half_of(1e300), 0x7C00U);
  EXPECT_EQ(half_of(-HUGE_VAL), 0xFC00U);
  EXPECT_EQ(half_of(-1e-300), 0x8000U);
  EXPECT_TRUE(std::isnan(from_word<float>(convert(half_of(NAN), Type::f16, Type::f32))));
}

}  // namespace
}  // namespace perch
