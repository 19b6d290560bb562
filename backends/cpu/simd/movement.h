#pragma once
#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstring>

#include "backends/cpu/simd/map.h"

namespace perch::cpu::PERCH_ISA {

namespace hn = hwy::HWY_NAMESPACE;

// On AMD's processors, and most that stop at AVX2, a gather instruction is slower than separate
// loads.
inline bool has_fast_gathers() {
#if HWY_TARGET <= HWY_AVX3
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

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

// In one load if they are narrow, because loads are what limits a gather.
template <class Index>
std::array<std::int64_t, 2> two_addresses(const Index* at) {
  if constexpr (sizeof(Index) == sizeof(Word)) {
    return {at[0], at[1]};
  } else {
    Word word = 0;
    std::memcpy(&word, at, 2 * sizeof(Index));
    return {static_cast<Index>(word), static_cast<Index>(word >> 8 * sizeof(Index))};
  }
}

template <class T, class Index>
void gather_by_instruction(T* out, const T* entries, const Index* at, std::size_t n) {
  const hn::ScalableTag<T> tag;
  const hn::RebindToSigned<decltype(tag)> index_tag;
  for (std::size_t i = 0; i < n; i += hn::Lanes(tag)) {
    const auto given = hn::LoadU(hn::Rebind<Index, decltype(tag)>(), at + i);
    if constexpr (sizeof(Index) < 4) {
      hn::StoreU(hn::GatherIndex(tag, entries, hn::PromoteTo(index_tag, given)), tag, out + i);
    } else {
      hn::StoreU(hn::GatherIndex(tag, entries, given), tag, out + i);
    }
  }
}

template <class T, class Index>
[[gnu::flatten]] void gather(void* result, const Value& table, const Value& addresses, const Value&,
                             std::size_t n, const Operation& operation) {
  auto* out = static_cast<T*>(result);
  const T* entries = static_cast<const T*>(table.data) + operation.offset;
  const auto* at = static_cast<const Index*>(addresses.data);
  if (addresses.step == 0) return fill(out, entries[at[0]], sizeof(T), n);
  if (sizeof(Index) >= 4 && are_consecutive(at, n)) {  // as in a filter
    std::memcpy(out, entries + at[0], n * sizeof(T));
    return;
  }
  if constexpr (sizeof(T) >= 4 &&
                (sizeof(T) == sizeof(Index) || (sizeof(T) == 4 && sizeof(Index) < 4))) {
    if (has_fast_gathers()) return gather_by_instruction(out, entries, at, n);
  }
  if constexpr (sizeof(T) >= 4) {
    // Stores would limit this loop, so it packs them.
    using Four [[gnu::vector_size(4 * sizeof(T))]] = T;
#pragma GCC unroll 2
    for (std::size_t i = 0; i < n; i += 4) {
      const auto [a, b] = two_addresses(at + i);
      const auto [c, d] = two_addresses(at + i + 2);
      const Four four{entries[a], entries[b], entries[c], entries[d]};
      std::memcpy(out + i, &four, sizeof four);
    }
  } else {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < n; i += 2) {
      const auto [a, b] = two_addresses(at + i);
      out[i] = entries[a];
      out[i + 1] = entries[b];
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

template <class T>
[[gnu::flatten]] void gather_words(void* result, const Value& table, const Value& addresses,
                                   const Value&, std::size_t n, const Operation& operation) {
  using Four [[gnu::vector_size(16)]] = std::uint32_t;
  const auto* entries = static_cast<const std::byte*>(table.data);
  const auto word_at = [entries, offset = operation.offset](std::int64_t address) {
    T word;
    std::memcpy(&word, entries + offset + address, sizeof word);
    return std::uint32_t{word};
  };
  const auto* at = static_cast<const std::int32_t*>(addresses.data);
#pragma GCC unroll 2
  for (std::size_t i = 0; i < n; i += 4) {
    const auto [a, b] = two_addresses(at + i);
    const auto [c, d] = two_addresses(at + i + 2);
    const Four four{word_at(a), word_at(b), word_at(c), word_at(d)};
    std::memcpy(static_cast<std::uint32_t*>(result) + i, &four, sizeof four);
  }
}

inline Loop find_word_gather(std::int64_t bytes) {
  return bytes == 2 ? gather_words<std::uint16_t> : gather_words<std::uint32_t>;
}

#if HWY_TARGET == HWY_SCALAR
inline constexpr Loop gather_rows = nullptr;
#else
// A row in each 16 bytes of a vector: those at every fourth address.
template <class Tag>
auto load_rows(Tag tag, const float* entries, const std::int32_t* at) {
  if constexpr (hn::MaxLanes(Tag()) == row_channels) {
    return hn::LoadU(tag, entries + *at);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_rows(half, entries, at + hn::Lanes(half)),
                       load_rows(half, entries, at));
  }
}

[[gnu::flatten]] inline void gather_rows(void* result, const Value& table, const Value& addresses,
                                         const Value&, std::size_t n, const Operation& operation) {
  const hn::ScalableTag<float> tag;
  const hn::ScalableTag<double> pairs;
  const float* entries = static_cast<const float*>(table.data) + operation.offset;
  const auto* at = static_cast<const std::int32_t*>(addresses.data);
  for (std::size_t i = 0; i < n; i += hn::Lanes(tag)) {
    const auto a = load_rows(tag, entries, at + i);
    const auto b = load_rows(tag, entries, at + i + 1);
    const auto c = load_rows(tag, entries, at + i + 2);
    const auto d = load_rows(tag, entries, at + i + 3);
    const auto store_two = [&](std::size_t channel, auto of_a_and_b, auto of_c_and_d) {
      const auto first = hn::BitCast(pairs, of_a_and_b);
      const auto second = hn::BitCast(pairs, of_c_and_d);
      float* out = static_cast<float*>(result) + channel * block_length + i;
      hn::StoreU(hn::BitCast(tag, hn::InterleaveLower(pairs, first, second)), tag, out);
      hn::StoreU(hn::BitCast(tag, hn::InterleaveUpper(pairs, first, second)), tag,
                 out + block_length);
    };
    store_two(0, hn::InterleaveLower(tag, a, b), hn::InterleaveLower(tag, c, d));
    store_two(2, hn::InterleaveUpper(tag, a, b), hn::InterleaveUpper(tag, c, d));
  }
}
#endif

inline void copy_uncached(void* result, const void* source, std::size_t bytes) {
  auto* to = static_cast<u8*>(result);
  const auto* from = static_cast<const u8*>(source);
  // Lines that it fills only in part then go through the cache.
  if (const auto address = reinterpret_cast<std::uintptr_t>(to); (address | bytes) % 16 != 0) {
    const std::size_t head = std::min(bytes, (cache_line - address % cache_line) % cache_line);
    const std::size_t tail = (bytes - head) % cache_line;
    std::memcpy(to, from, head);
    std::memcpy(to + bytes - tail, from + bytes - tail, tail);
    to += head;
    from += head;
    bytes -= head + tail;
  }
  auto* out = reinterpret_cast<std::uint32_t*>(to);
  const auto* in = reinterpret_cast<const std::uint32_t*>(from);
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

inline void flush_uncached() { hwy::FlushStream(); }

}  // namespace perch::cpu::PERCH_ISA
