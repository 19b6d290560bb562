#pragma once
#include <cstddef>

#include "backends/cpu/simd/memory.h"
#include "backends/cpu/threads/scheduler.h"

namespace perch::cpu {

// Nothing can stop one call of the library's sort, which takes about 0.1 s for this many keys.
inline constexpr std::size_t longest_whole_sort = 1 << 24;

// These sort `n` u32 or u64 keys into `out`, which may be `keys`.

template <class Key>
void sort_keys(const Key* keys, Key* out, std::size_t n);

// In pieces, if there are threads to share them or more keys than that.
template <class Key>
void sort_keys(const Key* keys, Key* out, std::size_t n, Memory& scratch, Scheduler& scheduler);

}  // namespace perch::cpu
