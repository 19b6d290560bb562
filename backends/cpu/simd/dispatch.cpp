#include <hwy/targets.h>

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

std::vector<const LoopSet*> detect_loop_sets() {
  std::vector<const LoopSet*> sets{&portable::loops};
#if defined(__x86_64__) && defined(PERCH_FEW_LOOP_SETS)
  if ((hwy::SupportedTargets() & HWY_AVX2) != 0) sets.push_back(&avx2::loops);
#elif defined(__x86_64__)
  const std::int64_t targets = hwy::SupportedTargets();
  if ((targets & HWY_SSE4) != 0) sets.push_back(&sse4::loops);
  if ((targets & HWY_AVX2) != 0) sets.push_back(&avx2::loops);
  if ((targets & HWY_AVX3) != 0) sets.push_back(&avx512::loops);
#endif
  return sets;
}

}  // namespace

std::span<const LoopSet* const> available_loop_sets() {
  return made_once([] { return detect_loop_sets(); });
}

}  // namespace perch::cpu
