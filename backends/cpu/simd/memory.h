#pragma once
#include <cstddef>
#include <memory>
#include <new>

#include "backends/cpu/simd/loop_set.h"
#include "core/base/system/huge_pages.h"

namespace perch::cpu {

// Uninitialised bytes that start on a cache line.
class Memory {
 public:
  // Makes room for `bytes`. The contents are lost if that takes an allocation.
  std::byte* reserve(std::size_t bytes) {
    if (bytes > capacity_ || !bytes_) {
      bytes_.reset();
      bytes_.reset(static_cast<std::byte*>(::operator new(bytes, alignment)));
      capacity_ = bytes;
      prefer_huge_pages(data(), bytes);
    }
    return data();
  }
  [[nodiscard]] std::byte* data() const { return bytes_.get(); }

 private:
  static constexpr std::align_val_t alignment{cache_line};
  struct Release {
    void operator()(std::byte* bytes) const { ::operator delete(bytes, alignment); }
  };

  std::unique_ptr<std::byte, Release> bytes_;
  std::size_t capacity_ = 0;
};

// Room for a block of any type.
struct alignas(cache_line) Block {
  std::byte bytes[block_length * sizeof(Word)];
};

template <class Integer>
constexpr Integer divide_up(Integer count, Integer size) {
  return (count + size - 1) / size;
}

constexpr std::size_t whole_groups(std::size_t n) {
  return divide_up(n, group_length) * group_length;
}

}  // namespace perch::cpu
