#include "runtime/streaming/pass/elements.h"

#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace perch::streaming {
namespace {

// Stores past the cache where it can. An ordinary store first reads the line that it replaces,
// and nothing on this core reads a chunk back.
void copy_past_cache(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __SSE2__
  constexpr std::size_t least = 1 << 18;
  constexpr std::size_t line = 64;
  if (bytes >= least) {
    done = -reinterpret_cast<std::uintptr_t>(to) % line;
    std::memcpy(to, from, done);
    for (; done + line <= bytes; done += line) {
      const auto* source = reinterpret_cast<const __m128i*>(from + done);
      auto* target = reinterpret_cast<__m128i*>(to + done);
      for (int at = 0; at < 4; ++at) _mm_stream_si128(target + at, _mm_loadu_si128(source + at));
    }
    _mm_sfence();
  }
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

// Calls `copy(address, offset, bytes)` for runs of elements, with their offsets when packed.
template <class Copy>
void for_each_run(const View& array, std::int64_t first, std::int64_t count, const Copy& copy) {
  const auto element = static_cast<std::int64_t>(size_of(array.type));
  auto* const data = static_cast<std::byte*>(array.data);
  if (count == 0) return;
  if (array.is_dense()) return copy(data + first * element, 0, count * element);
  for (std::int64_t at = 0; at < count; ++at) {
    std::int64_t address = 0;
    std::int64_t rest = first + at;
    for (std::size_t axis = array.shape.size(); axis-- > 0; rest /= array.shape[axis]) {
      address += rest % array.shape[axis] * array.strides[axis];
    }
    copy(data + address * element, at * element, element);
  }
}

}  // namespace

ElementReader reader_of(const View& array, std::int64_t origin) {
  return {.read =
              [=](std::int64_t first, std::int64_t count, void* into) {
                for_each_run(array, first - origin, count,
                             [&](const std::byte* run, std::int64_t offset, std::int64_t bytes) {
                               copy_past_cache(static_cast<std::byte*>(into) + offset, run, bytes);
                             });
                return count;
              },
          .dense = array.is_dense() && origin == 0 ? array.data : nullptr};
}

ElementWriter writer_of(const View& array, std::int64_t origin) {
  return {.write =
              [=](std::int64_t first, std::int64_t count, const void* from) {
                for_each_run(array, first - origin, count,
                             [&](std::byte* run, std::int64_t offset, std::int64_t bytes) {
                               copy_past_cache(run, static_cast<const std::byte*>(from) + offset,
                                               bytes);
                             });
              },
          .dense = array.is_dense() && origin == 0 ? array.data : nullptr};
}

}  // namespace perch::streaming
