#pragma once
#include <Eigen/Core>
#include <cstdint>

// Between f32 and the bits of an f16. Eigen's functions vectorise. `_Float16` takes twenty times as
// long where the processor has no instruction for it, and Clang 14 lacks it on x86-64.
namespace perch {

[[gnu::always_inline]] inline float from_half(std::uint16_t bits) {
  return Eigen::numext::bit_cast<Eigen::half>(bits);
}

[[gnu::always_inline]] inline std::uint16_t to_half(float value) {
  return Eigen::numext::bit_cast<std::uint16_t>(Eigen::half(value));
}

}  // namespace perch
