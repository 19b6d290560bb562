// How the threads of a block move data and work together. A generated file takes only the
// paragraphs that it needs: see arithmetic.cuh.
#pragma once
#include "backends/cuda/codegen/prelude/arithmetic.cuh"

template <int bytes>
struct perch_Unit;
// clang-format off
template <> struct perch_Unit<1> { using Word = u8;  using Whole = u8; };
template <> struct perch_Unit<2> { using Word = u16; using Whole = u16; };
template <> struct perch_Unit<4> { using Word = u32; using Whole = u32; };
template <> struct perch_Unit<8> { using Word = u32; using Whole = uint2; };
template <> struct perch_Unit<16> { using Word = u32; using Whole = uint4; };
// clang-format on

// `vectors` runs of `length` neighbouring elements, `pitch` elements apart, held in registers. They
// move up to 16 bytes at a time, or one by one where the memory is not aligned for that.
template <class T, int vectors, int length, int pitch>
struct perch_Vectors {
  static constexpr int bytes = length * sizeof(T);
  static constexpr int unit = (bytes & -bytes) < 16 ? (bytes & -bytes) : 16;
  using Whole = typename perch_Unit<unit>::Whole;
  using Word = typename perch_Unit<unit>::Word;
  using Bits = typename perch_Unit<sizeof(T)>::Word;
  static constexpr int per_word = sizeof(T) < sizeof(Word) ? sizeof(Word) / sizeof(T) : 1;
  Word words[vectors][bytes / sizeof(Word)];
  __device__ __forceinline__ T get(int vector, int at) const {
    if constexpr (sizeof(T) == 8) {
      return perch_bits_as<T>(u64(words[vector][2 * at + 1]) << 32 | words[vector][2 * at]);
    } else {
      return perch_bits_as<T>(Bits(words[vector][at / per_word] >> at % per_word * 8 * sizeof(T)));
    }
  }
  // Elements of a vector are set in rising order.
  __device__ __forceinline__ void set(int vector, int at, T value) {
    if constexpr (sizeof(T) == 8) {
      words[vector][2 * at] = u32(perch_bits_as<u64>(value));
      words[vector][2 * at + 1] = u32(perch_bits_as<u64>(value) >> 32);
    } else {
      Word& word = words[vector][at / per_word];
      const Word bits = Word(perch_bits_as<Bits>(value)) << at % per_word * 8 * sizeof(T);
      word = at % per_word == 0 ? bits : word | bits;
    }
  }
  // Moves the vectors after the first `count` to the front.
  __device__ __forceinline__ void drop(int count) {
#pragma unroll
    for (int vector = count; vector < vectors; ++vector)
      memcpy(words[vector - count], words[vector], bytes);
  }
  __device__ __forceinline__ void load(const T* array, i64 first) {
    const T* from = array + first;
    load_each(
        array, [&](int vector) { return from + vector * pitch; }, [](int) { return true; });
  }
  // Those that are `wanted`, from `start_of(vector)`, which is as well aligned as `array` is.
  template <class StartOf, class Wanted>
  __device__ __forceinline__ void load_each(const T* array, const StartOf& start_of,
                                            const Wanted& wanted) {
    if (unit == sizeof(T) || u64(array) % unit == 0) {
#pragma unroll
      for (int at = 0; at < vectors * (bytes / unit); ++at) {
        const int vector = at / (bytes / unit);
        const int part = at % (bytes / unit);
        if (!wanted(vector)) continue;
        const Whole moved = reinterpret_cast<const Whole*>(start_of(vector))[part];
        memcpy(&words[vector][part * (unit / sizeof(Word))], &moved, unit);
      }
    } else {
#pragma unroll
      for (int at = 0; at < vectors * length; ++at) {
        if (wanted(at / length)) set(at / length, at % length, start_of(at / length)[at % length]);
      }
    }
  }
  __device__ __forceinline__ Whole whole(int vector, int part) const {
    Whole moved;
    memcpy(&moved, &words[vector][part * (unit / sizeof(Word))], unit);
    return moved;
  }
  __device__ __forceinline__ void store(T* array, i64 first) const {
    T* to = array + first;
    if (unit == sizeof(T) || u64(array) % unit == 0) {
#pragma unroll
      for (int at = 0; at < vectors * (bytes / unit); ++at) {
        const int vector = at / (bytes / unit);
        const int part = at % (bytes / unit);
        __stwb(reinterpret_cast<Whole*>(to + vector * pitch) + part, whole(vector, part));
      }
    } else {
#pragma unroll
      for (int at = 0; at < vectors * length; ++at) {
        to[at / length * pitch + at % length] = get(at / length, at % length);
      }
    }
  }
};

// Has the second-level cache fetch each sector of so many bytes.
template <int bytes>
__device__ __forceinline__ void perch_prefetch(const void* first) {
#ifdef __CUDA_ARCH__
#pragma unroll
  for (int at = 0; at < bytes; at += 32) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(static_cast<const u8*>(first) + at));
  }
#endif
}

template <class T>
__device__ __noinline__ T perch_divide_apart(T a, T b) {
  return a / b;
}

// a / b to the bit, where many elements have the same `b` and so share its reciprocal. This is
// Markstein's correction, which holds unless something overflows or underflows.
template <class T>
__device__ __forceinline__ T perch_divide_by_shared(T a, T b) {
  constexpr T largest = T(sizeof(T) == 4 ? 0x1p40 : 0x1p400);
  constexpr T least_quotient = T(sizeof(T) == 4 ? 0x1p-60 : 0x1p-500);
  const T nan = perch_bits_as<f32>(0x7FC00000U);
  // Under a branch, the compiler would work it out anew for each element.
  const T inverse = 1 / ((fabs(b) < largest) & (fabs(b) > 1 / largest) ? b : nan);
  const T safe_zero = inverse > 0 ? T(0) : nan;  // the sign of any other would be lost
  const T near = a * inverse;
  const T quotient = fma(-fma(b, near, -a), inverse, near);
  return (fabs(quotient) > least_quotient) | (a == safe_zero) ? quotient : perch_divide_apart(a, b);
}

extern __shared__ __align__(16) unsigned char perch_shared[];

template <class T>
__device__ __forceinline__ const T* perch_staged(int offset) {
  return reinterpret_cast<const T*>(perch_shared + offset);
}

// One of `width` 4-byte entries that are loaded together.
template <int width, int channel, bool global, class T>
__device__ __forceinline__ T perch_from_row(const T* row) {
  const auto* wide = reinterpret_cast<const typename perch_Unit<4 * width>::Whole*>(row);
  const auto words = global ? __ldg(wide) : *wide;
  return perch_bits_as<T>((&words.x)[channel]);
}

// Copies a table into the block's shared memory. Not through the read-only path, since the table
// may still have been in the making when this kernel started.
template <int threads, int count, class T>
__device__ __forceinline__ void perch_stage(int offset, const T* table) {
  int done = 0;
  if constexpr (count * sizeof(T) >= 16) {
    if (u64(table) % 16 == 0) {
      constexpr int pieces = count * sizeof(T) / 16;
      uint4* to = reinterpret_cast<uint4*>(perch_shared + offset);
#pragma unroll 4
      for (int first = 0; first < pieces; first += threads) {
        const u32 at = first + threadIdx.x;
        if (at < pieces) to[at] = reinterpret_cast<const uint4*>(table)[at];
      }
      done = pieces * (16 / sizeof(T));
    }
  }
#pragma unroll 1
  for (int at = done + threadIdx.x; at < count; at += threads) {
    reinterpret_cast<T*>(perch_shared + offset)[at] = table[at];
  }
}

// Of a counter in shared memory. As one opaque number, it costs one instruction to index.
__device__ __forceinline__ u32 perch_address_of(u32* counter) {
  u32 address = __cvta_generic_to_shared(counter);
  asm("" : "+r"(address));
  return address;
}

__device__ __forceinline__ void perch_count(u32 address) {
  atomicAdd(static_cast<u32*>(__cvta_shared_to_generic(address)), 1);
}

// The next kernel may start before this one ends, if it was launched so.
__device__ __forceinline__ void perch_let_next_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Returns once the kernel before this one has ended and its results can be seen.
__device__ __forceinline__ void perch_wait_for_previous() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
