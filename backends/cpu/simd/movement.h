#pragma once
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstring>

#include "backends/cpu/simd/map.h"

namespace perch::cpu::PERCH_KIT {

namespace hn = hwy::HWY_NAMESPACE;

// On most processors that stop at AVX2, a gather instruction is slower than separate loads.
inline constexpr bool has_fast_gathers = HWY_TARGET <= HWY_AVX3;

inline void fill(void* out, Word word, std::size_t bytes, std::size_t n) {
  visit_width(bytes, [=]<class T>(T) {
#pragma omp simd
    for (std::size_t i = 0; i < n; ++i) static_cast<T*>(out)[i] = static_cast<T>(word);
  });
}

inline void count(void* out, Word start, Word step, std::size_t bytes, std::size_t n) {
  const auto count_in = [=]<class T>(T next) {
    for (std::size_t i = 0; i < n; ++i, next += static_cast<T>(step))
      static_cast<T*>(out)[i] = next;
  };
  return bytes == 4 ? count_in(static_cast<std::uint32_t>(start)) : count_in(start);
}

template <class Index>
bool are_consecutive(const Index* addresses, std::size_t n) {
  using Bits = std::make_unsigned_t<Index>;
  if (Word(addresses[n - 1]) - Word(addresses[0]) != n - 1) return false;
  Bits expected = addresses[0];
  Bits differences = 0;
  for (std::size_t i = 0; i < n; ++i, ++expected) differences |= Bits(addresses[i]) ^ expected;
  return differences == 0;
}

template <class T, class Index>
void gather(void* result, const Value& table, const Value& addresses, const Value&, std::size_t n,
            const Operation& operation) {
  auto* out = static_cast<T*>(result);
  const T* entries = static_cast<const T*>(table.data) + operation.offset;
  const auto* at = static_cast<const Index*>(addresses.data);
  if (addresses.step == 0) return fill(out, entries[at[0]], sizeof(T), n);
  if (sizeof(Index) >= 4 && are_consecutive(at, n)) {  // as in a sliding window
    std::memcpy(out, entries + at[0], n * sizeof(T));
    return;
  }
  if constexpr (has_fast_gathers && sizeof(T) == sizeof(Index) && sizeof(T) >= 4) {
    const hn::ScalableTag<T> tag;
    const hn::ScalableTag<Index> index_tag;
    for (std::size_t i = 0; i < n; i += hn::Lanes(tag)) {
      hn::StoreU(hn::GatherIndex(tag, entries, hn::LoadU(index_tag, at + i)), tag, out + i);
    }
  } else {
    // Addresses are loaded two at a time, because loads are what limits this loop.
    constexpr std::size_t together = sizeof(Index) == 8 ? 1 : 2;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < n; i += together) {
      Word word = 0;
      std::memcpy(&word, at + i, together * sizeof(Index));
      out[i] = entries[static_cast<Index>(word)];
      if constexpr (together == 2)
        out[i + 1] = entries[static_cast<Index>(word >> 8 * sizeof(Index))];
    }
  }
}

inline Loop find_gather_loop(Type type, Type address) {
  return visit_width(size_of(type), [&]<class T>(T) -> Loop {
    if (address == Type::u8) return gather<T, std::uint8_t>;
    if (address == Type::u16) return gather<T, std::uint16_t>;
    return address == Type::i32 ? gather<T, std::int32_t> : gather<T, std::int64_t>;
  });
}

template <std::size_t stride, class T>
void pick_every(T* out, const T* in, std::size_t n) {
#pragma omp simd
  for (std::size_t i = 0; i < n; ++i) out[i] = in[i * stride];
}

inline void pick(void* result, const void* source, std::int64_t stride, std::size_t bytes,
                 std::size_t n) {
  visit_width(bytes, [=]<class T>(T) {
    auto* out = static_cast<T*>(result);
    const auto* in = static_cast<const T*>(source);
    switch (stride) {
      case 0: return fill(out, *in, bytes, n);
      case 1: std::memcpy(out, in, n * sizeof(T)); return;
      case 2: return pick_every<2>(out, in, n);
      case 3: return pick_every<3>(out, in, n);
      case 4: return pick_every<4>(out, in, n);
      default:
        for (std::size_t i = 0; i < n; ++i) out[i] = in[static_cast<std::int64_t>(i) * stride];
    }
  });
}

template <std::size_t width, class T>
void interleave_channels(T* out, const void* const* channels, std::size_t n) {
  const auto* a = static_cast<const T*>(channels[0]);
  const auto* b = static_cast<const T*>(channels[1]);
  const auto* c = static_cast<const T*>(channels[width > 2 ? 2 : 0]);
  const auto* d = static_cast<const T*>(channels[width - 1]);
#pragma omp simd
  for (std::size_t i = 0; i < n; ++i) {
    out[i * width] = a[i];
    out[i * width + 1] = b[i];
    if constexpr (width > 2) out[i * width + 2] = c[i];
    if constexpr (width > 3) out[i * width + 3] = d[i];
  }
}

inline void interleave(void* result, const void* const* channels, std::size_t width,
                       std::size_t bytes, std::size_t n) {
  visit_width(bytes, [=]<class T>(T) {
    auto* out = static_cast<T*>(result);
    if (width == 2) return interleave_channels<2>(out, channels, n);
    if (width == 3) return interleave_channels<3>(out, channels, n);
    interleave_channels<4>(out, channels, n);
  });
}

inline void stream(void* result, const void* source, std::size_t bytes) {
  auto* out = static_cast<std::uint32_t*>(result);
  const auto* in = static_cast<const std::uint32_t*>(source);
  if ((reinterpret_cast<std::uintptr_t>(out) | bytes) % 16 != 0) {
    std::memcpy(out, in, bytes);
    return;
  }
  const hn::CappedTag<std::uint32_t, 4> narrow;
  const hn::ScalableTag<std::uint32_t> wide;
  const std::uint32_t* end = out + bytes / 4;
  const auto move = [&](auto tag) {
    hn::Stream(hn::LoadU(tag, in), tag, out);
    in += hn::Lanes(tag);
    out += hn::Lanes(tag);
  };
  while (out != end && reinterpret_cast<std::uintptr_t>(out) % (4 * hn::Lanes(wide)) != 0) {
    move(narrow);
  }
  while (static_cast<std::size_t>(end - out) >= hn::Lanes(wide)) move(wide);
  while (out != end) move(narrow);
}

inline void finish_streams() { hwy::FlushStream(); }

}  // namespace perch::cpu::PERCH_KIT
