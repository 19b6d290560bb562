#pragma once
#include <bit>
#include <cstdint>

// Between f32 and the bits of a bf16, which are its upper half. These have no branch, so that they
// vectorise.
namespace perch {

[[gnu::always_inline]] inline float from_bfloat(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16U);
}

[[gnu::always_inline]] inline std::uint16_t to_bfloat(float value) {
  constexpr std::uint32_t quiet = 1U << 22U;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rounded = bits + 0x7FFFU + (bits >> 16U & 1U);
  return static_cast<std::uint16_t>((value != value ? bits | quiet : rounded) >> 16U);
}

}  // namespace perch
