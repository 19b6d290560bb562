#pragma once
#include <thrust/device_vector.h>

#include "perch/view.hpp"

// Optional: views of Thrust's device vectors.
namespace perch {

template <class T, class Allocator>
[[nodiscard]] View view(thrust::device_vector<T, Allocator>& vector) {
  return device_view(thrust::raw_pointer_cast(vector.data()),
                     {static_cast<std::int64_t>(vector.size())});
}

template <class T, class Allocator>
[[nodiscard]] View view(const thrust::device_vector<T, Allocator>& vector) {
  return device_view(thrust::raw_pointer_cast(vector.data()),
                     {static_cast<std::int64_t>(vector.size())});
}

template <class T>
[[nodiscard]] View view(thrust::device_ptr<T> data, const Dims& shape, const Dims& strides = {}) {
  return device_view(data.get(), shape, strides);
}

}  // namespace perch
