#pragma once
#include <cstddef>

#include "backends/cpu/simd/memory.h"
#include "backends/cpu/threads/scheduler.h"

namespace perch::cpu {

// These sort `n` u32 or u64 keys into `out`, which may be `keys`.

// `spare` has room for as many, and may be `keys` too.
template <class Key>
void sort_keys(const Key* keys, Key* out, Key* spare, std::size_t n);

template <class Key>
void sort_keys(const Key* keys, Key* out, Memory& scratch, std::size_t n, Scheduler& scheduler);

}  // namespace perch::cpu
