#include <vector>

#include "backends/cpu/simd/loop_set.h"
#include "core/base/system/process.h"

namespace perch::cpu {

// clang-format off
namespace portable { extern const LoopSet loops; }
namespace sse4 { extern const LoopSet loops; }
namespace avx2 { extern const LoopSet loops; }
namespace avx512 { extern const LoopSet loops; }
// clang-format on

namespace {

// Highway's dispatch is not in its headers. Its library would be one more for programs to link, and
// version 1.0.3 spends 4 ms on its timer when it loads, which doubles the command's start.
std::vector<const LoopSet*> detect_loop_sets() {
  std::vector<const LoopSet*> sets{&portable::loops};
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt")) return sets;
  sets.push_back(&sse4::loops);
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return sets;
  }
  sets.push_back(&avx2::loops);
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd")) {
    sets.push_back(&avx512::loops);
  }
#endif
  return sets;
}

}  // namespace

std::span<const LoopSet* const> available_loop_sets() {
  return made_once([] { return detect_loop_sets(); });
}

}  // namespace perch::cpu
