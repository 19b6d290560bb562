#pragma once
#include <vector>

namespace perch {

// The numbers of the cores in the calling thread's affinity mask, in rising order. There is at
// least one. `std::thread::hardware_concurrency` counts the whole machine's instead.
[[nodiscard]] std::vector<int> usable_cores();
[[nodiscard]] int usable_core_count();

}  // namespace perch
