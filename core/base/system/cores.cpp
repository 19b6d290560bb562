#include "core/base/system/cores.h"

#include <sched.h>

#include <algorithm>
#include <thread>

namespace perch {
namespace {

// Linux refuses a mask that is shorter than its own, which has up to 8,192 bits.
struct AffinityMask {
  cpu_set_t sets[8192 / CPU_SETSIZE] = {};

  AffinityMask() {
    if (::sched_getaffinity(0, sizeof sets, sets) == 0) return;
    for (unsigned core = 0; core < std::max(std::thread::hardware_concurrency(), 1U); ++core) {
      CPU_SET_S(core, sizeof sets, sets);
    }
  }

  [[nodiscard]] int count() const { return CPU_COUNT_S(sizeof sets, sets); }
};

}  // namespace

std::vector<int> usable_cores() {
  const AffinityMask mask;
  const int count = mask.count();
  std::vector<int> cores;
  for (int core = 0; std::ssize(cores) < count; ++core) {
    if (CPU_ISSET_S(core, sizeof mask.sets, mask.sets)) cores.push_back(core);
  }
  return cores;
}

int usable_core_count() { return AffinityMask().count(); }

}  // namespace perch
