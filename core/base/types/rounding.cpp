#include "core/base/types/rounding.h"

#include <charconv>
#include <cmath>
#include <iterator>
#include <limits>

namespace perch {

Rounding rounding_to_f32(double number) {
  const double size = std::abs(number);
  if (!std::isfinite(number)) return Rounding::none;
  if (size <= std::numeric_limits<float>::max() && static_cast<float>(number) == number)
    return Rounding::none;
  if (size < f32_whole_from || size >= 0x1p64) return Rounding::fraction;
  char text[32];
  const char* end = std::to_chars(text, std::end(text), number, std::chars_format::scientific,
                                  std::numeric_limits<float>::digits10 - 1)
                        .ptr;
  double in_f32_digits = 0;
  std::from_chars(text, end, in_f32_digits);
  return in_f32_digits == number ? Rounding::units : Rounding::written;
}

}  // namespace perch
