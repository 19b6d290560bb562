// How the window schedule moves runs of elements at any alignment. A generated file takes only the
// paragraphs that it needs: see arithmetic.cuh.
#pragma once
#include "backends/cuda/codegen/prelude/blocks.cuh"

// Loaded as the aligned units that cover it. The planner keeps those within the array.
template <class T, int length, int unit, bool is_aligned>
struct perch_Run {
  using Whole = typename perch_Unit<unit>::Whole;
  static constexpr int units = length * sizeof(T) / unit;
  static constexpr int words = (units + 1) * (unit / 4);
  u32 loaded[words] = {};
  u32 shift;  // in bytes
  __device__ __forceinline__ void load(const T* first) {
    shift = unit > sizeof(T) && !is_aligned ? u32(u64(first)) % unit : 0;
    const auto* from = reinterpret_cast<const Whole*>(reinterpret_cast<const u8*>(first) - shift);
#pragma unroll
    for (int at = 0; at <= units; ++at) {
      if (at == units && shift == 0) break;
      const Whole whole = from[at];
      memcpy(&loaded[at * (unit / 4)], &whole, unit);
    }
  }
  __device__ __forceinline__ perch_Vectors<T, 1, length, 0> elements() const {
    u32 moved[words];
    memcpy(moved, loaded, sizeof moved);
    if (shift != 0) {
      // Given a plain choice of words, the compiler would index the array in local memory.
#pragma unroll
      for (int by = 2; by >= 1; --by) {
        if (by * 4 >= unit || by * 4 < sizeof(T)) continue;
        const u32 bytes = (shift & by * 4) != 0 ? 0x7654 : 0x3210;
#pragma unroll
        for (int at = 0; at < words; ++at) {
          if (at + by < words) moved[at] = __byte_perm(moved[at], moved[at + by], bytes);
        }
      }
      if constexpr (sizeof(T) < 4) {
#pragma unroll
        for (int at = 0; at + 1 < words; ++at)
          moved[at] = __funnelshift_r(moved[at], moved[at + 1], shift * 8);
      }
    }
    perch_Vectors<T, 1, length, 0> elements;
    memcpy(elements.words, moved, sizeof elements.words);
    return elements;
  }
};

// The value of the lane so many further on. Past the warp's ends, it is the thread's own.
template <int distance, class T>
__device__ __forceinline__ T perch_from_lane(T own) {
  using Bits = typename perch_Unit<sizeof(T) < 4 ? sizeof(T) : 4>::Word;
  Bits parts[sizeof(T) / sizeof(Bits)];
  memcpy(parts, &own, sizeof own);
#pragma unroll
  for (Bits& part : parts) {
    part = Bits(distance < 0 ? __shfl_up_sync(~0U, u32(part), -distance)
                             : __shfl_down_sync(~0U, u32(part), distance));
  }
  memcpy(&own, parts, sizeof own);
  return own;
}

__device__ __forceinline__ u32 perch_min_halves(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 900
  asm("min.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return min(a & 0xFFFFU, b & 0xFFFFU) | min(a >> 16, b >> 16) << 16;
#endif
}

__device__ __forceinline__ u32 perch_max_halves(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 900
  asm("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return max(a & 0xFFFFU, b & 0xFFFFU) | max(a >> 16, b >> 16) << 16;
#endif
}

// The warp copies so many bytes for each of the lanes [first_lane, end_lane).
template <class Piece, int bytes>
__device__ __forceinline__ void perch_copy_pieces(void* to, const void* from, u32 first_lane,
                                                  u32 end_lane) {
  constexpr int pieces = bytes / sizeof(Piece);
#pragma unroll
  for (int round = 0; round < pieces; ++round) {
    const u32 at = round * 32 + threadIdx.x % 32;
    if (at >= first_lane * pieces && at < end_lane * pieces) {
      static_cast<Piece*>(to)[at] = static_cast<const Piece*>(from)[at];
    }
  }
}

// Copies the bytes [begin, end) as the words that are aligned at `to`, and the rest singly.
template <int rounds>
__device__ __forceinline__ void perch_copy_shifted(u8* to, const u8* from, u32 begin, u32 end) {
  const u32 lane = threadIdx.x % 32;
  const u32 first = min(begin + (0 - u32(u64(to + begin))) % 4, end);
  const u32 last = end - (end - first) % 4;
  const auto* words = reinterpret_cast<const u32*>(from);
#pragma unroll
  for (int round = 0; round < rounds; ++round) {
    const u32 at = first + (round * 32 + lane) * 4;
    if (at >= last) break;
    *reinterpret_cast<u32*>(to + at) = __funnelshift_r(words[at / 4], words[at / 4 + 1], at * 8);
  }
  const u32 at = lane < 4 ? begin + lane : last + lane - 4;
  if (at < (lane < 4 ? first : end)) to[at] = from[at];
}

// The compiler would otherwise work it out anew in each round of a loop.
__device__ __forceinline__ i32 perch_kept(i32 value) {
  asm volatile("" : "+r"(value));
  return value;
}

// Of one unit, to an address that is aligned for that.
template <class T, int length>
__device__ __forceinline__ void perch_store_run(T* to, const perch_Vectors<T, 1, length, 0>& own) {
  __stwb(reinterpret_cast<typename perch_Vectors<T, 1, length, 0>::Whole*>(to), own.whole(0, 0));
}

// Stores the runs of the lanes [first_lane, end_lane), where that of lane 0 would go to `to`.
// Unless each is one aligned store, they go through the warp's `exchange`, so that it fills whole
// sectors.
template <bool is_known_aligned, class T, int length>
__device__ __forceinline__ void perch_store_runs(T* to, const perch_Vectors<T, 1, length, 0>& own,
                                                 u32 first_lane, u32 end_lane, u8* exchange) {
  using Run = perch_Vectors<T, 1, length, 0>;
  const u32 lane = threadIdx.x % 32;
  const bool is_aligned = is_known_aligned || Run::unit == sizeof(T) || u64(to) % Run::unit == 0;
  if (Run::bytes == Run::unit && is_aligned) {
    if (lane >= first_lane && lane < end_lane) perch_store_run(to + lane * length, own);
    return;
  }
  __syncwarp();
#pragma unroll
  for (int part = 0; part < Run::bytes / Run::unit; ++part) {
    reinterpret_cast<typename Run::Whole*>(exchange + lane * Run::bytes)[part] = own.whole(0, part);
  }
  __syncwarp();
  if (is_aligned) {
    perch_copy_pieces<typename Run::Whole, Run::bytes>(to, exchange, first_lane, end_lane);
  } else if constexpr (sizeof(T) >= 4) {
    perch_copy_pieces<T, Run::bytes>(to, exchange, first_lane, end_lane);
  } else {
    perch_copy_shifted<(Run::bytes + 3) / 4>(reinterpret_cast<u8*>(to), exchange,
                                             first_lane * Run::bytes, end_lane * Run::bytes);
  }
}
