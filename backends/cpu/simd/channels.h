#pragma once
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "backends/cpu/simd/movement.h"

// Taking channels apart and joining them. A last vector overlaps those before.
namespace perch::cpu::PERCH_ISA {

// The first or the last channel of a vector of pixels.
template <std::size_t width, bool last, class Tag, class T>
auto load_channel(Tag tag, const T* at) {
  decltype(hn::Zero(tag)) channels[4];
  if constexpr (width == 2) {
    hn::LoadInterleaved2(tag, at, channels[0], channels[1]);
  } else if constexpr (width == 3) {
    hn::LoadInterleaved3(tag, at, channels[0], channels[1], channels[2]);
  } else {
    hn::LoadInterleaved4(tag, at, channels[0], channels[1], channels[2], channels[3]);
  }
  return channels[last ? width - 1 : 0];
}

// It reads nothing past the last element that it takes.
template <std::size_t stride, class T>
[[gnu::flatten]] void pick_every(T* out, const T* in, std::size_t n) {
  const hn::ScalableTag<T> tag;
  const std::size_t last = n - hn::Lanes(tag);
  for (std::size_t i = 0; i < last; i += hn::Lanes(tag)) {
    hn::StoreU(load_channel<stride, false>(tag, in + i * stride), tag, out + i);
  }
  hn::StoreU(load_channel<stride, true>(tag, in + last * stride - (stride - 1)), tag, out + last);
}

// On some processors `memcpy` takes far longer over a row, unless both ends are aligned.
[[gnu::flatten]] inline void copy_row(u8* out, const u8* in, std::size_t n) {
  const hn::ScalableTag<u8> tag;
  const std::size_t lanes = hn::Lanes(tag);
  if (n < lanes) {
    std::memcpy(out, in, n);
    return;
  }
  hn::StoreU(hn::LoadU(tag, in), tag, out);
#pragma GCC unroll 4
  for (std::size_t i = lanes - reinterpret_cast<std::uintptr_t>(out) % lanes; i < n - lanes;
       i += lanes) {
    hn::StoreU(hn::LoadU(tag, in + i), tag, out + i);
  }
  hn::StoreU(hn::LoadU(tag, in + n - lanes), tag, out + n - lanes);
}

inline void pick(void* result, const void* source, std::int64_t stride, std::size_t bytes,
                 std::size_t n) {
  if (stride == 1)
    return copy_row(static_cast<u8*>(result), static_cast<const u8*>(source), n * bytes);
  if (stride > 4 && has_vector_pick(stride, bytes) && n > group_length) {
    alignas(cache_line) u8 twice[2048];
    const std::size_t most = sizeof twice / 2 / bytes;
    for (std::size_t i = 0; i < n; i += most) {
      const std::size_t count = std::min(most, n - i);
      pick(twice, static_cast<const u8*>(source) + i * stride * bytes, stride / 2, bytes,
           2 * count - 1);
      pick(static_cast<u8*>(result) + i * bytes, twice, 2, bytes, count);
    }
    return;
  }
  visit_width(bytes, [=]<class T>(T) {
    auto* out = static_cast<T*>(result);
    const auto* in = static_cast<const T*>(source);
    const auto count = static_cast<std::int64_t>(n);
    if (stride == 0) return fill(out, *in, bytes, n);
    if (stride == -1) {
#pragma omp simd
      for (std::int64_t i = 0; i < count; ++i) out[i] = in[-i];
    } else if (stride >= 2 && stride <= 4 && n > hn::Lanes(hn::ScalableTag<T>())) {
      (stride == 2   ? pick_every<2, T>
       : stride == 3 ? pick_every<3, T>
                     : pick_every<4, T>)(out, in, n);
    } else {
      for (std::int64_t i = 0; i < count; ++i) out[i] = in[i * stride];
    }
  });
}

template <std::size_t width, class T>
[[gnu::flatten]] void interleave_channels(T* out, const void* const* channels, std::size_t n) {
  const hn::ScalableTag<T> tag;
  const T* in[width];
  for (std::size_t k = 0; k < width; ++k) in[k] = static_cast<const T*>(channels[k]);
  if (n < hn::Lanes(tag)) {
    for (std::size_t i = 0; i < n * width; ++i) out[i] = in[i % width][i / width];
    return;
  }
  for (std::size_t first = 0; first < n; first += hn::Lanes(tag)) {
    const std::size_t i = std::min(first, n - hn::Lanes(tag));
    const auto channel = [&](std::size_t k) { return hn::LoadU(tag, in[k] + i); };
    if constexpr (width == 2) {
      hn::StoreInterleaved2(channel(0), channel(1), tag, out + i * width);
    } else if constexpr (width == 3) {
      hn::StoreInterleaved3(channel(0), channel(1), channel(2), tag, out + i * width);
    } else {
      hn::StoreInterleaved4(channel(0), channel(1), channel(2), channel(3), tag, out + i * width);
    }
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

}  // namespace perch::cpu::PERCH_ISA
