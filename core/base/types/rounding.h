#pragma once
#include <cstdint>

namespace perch {

// What numbers lose by being held as f32, from the least to the most.
enum class Rounding : std::uint8_t {
  none,
  fraction,  // as 0.1 does, which shows beside f64
  units,     // as 1e12 does, which shows beside wide integers too
  written,   // digits of a whole number that were written out, as those of a timestamp are
};

// From here on, f32 holds no halves.
inline constexpr double f32_whole_from = 0x1p23;

[[nodiscard]] Rounding rounding_to_f32(double number);

}  // namespace perch
