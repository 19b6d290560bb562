#pragma once
#include <functional>

#include "perch/view.hpp"

// Where a chunked run gets and puts elements. Both count them in the C order of the whole array.
namespace perch::streaming {

struct ElementReader {
  // Gives fewer than `count` only at the end of a pipe. Threads call it at once, unless `in_order`.
  std::function<std::int64_t(std::int64_t first, std::int64_t count, void* into)> read;
  bool in_order = false;
  const void* dense = nullptr;  // the whole array, where it is dense in memory
};

struct ElementWriter {
  // Without it, the elements are dropped.
  std::function<void(std::int64_t first, std::int64_t count, const void* from)> write;
  bool in_order = false;
  void* dense = nullptr;
};

// Of a host array with any strides, whose first element is element `origin` of the whole.
[[nodiscard]] ElementReader reader_of(const View& array, std::int64_t origin = 0);
[[nodiscard]] ElementWriter writer_of(const View& array, std::int64_t origin = 0);

[[nodiscard]] inline std::int64_t bytes_of(const View& array) {
  return array.size() * static_cast<std::int64_t>(size_of(array.type));
}

}  // namespace perch::streaming
