#include <vector>

#include "backends/cpu/simd/kit.h"

namespace perch::cpu {

// clang-format off
namespace portable { extern const Kit kit; }
namespace sse4 { extern const Kit kit; }
namespace avx2 { extern const Kit kit; }
namespace avx512 { extern const Kit kit; }
// clang-format on

namespace {

std::vector<const Kit*> detect_kits() {
  std::vector<const Kit*> kits{&portable::kit};
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return kits;
  kits.push_back(&sse4::kit);
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return kits;
  }
  kits.push_back(&avx2::kit);
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd")) {
    kits.push_back(&avx512::kit);
  }
#endif
  return kits;
}

}  // namespace

std::span<const Kit* const> available_kits() {
  static const std::vector<const Kit*> kits = detect_kits();
  return kits;
}

}  // namespace perch::cpu
