#include <cuda_runtime_api.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

struct __nv_bfloat16;

namespace perch_aot::v2 {

using Shape = std::vector<std::int64_t>;

// An element type, as NumPy spells it: {'f', 4}, {'i', 2}, {'u', 1}, {'b', 1}; bf16 is {'E', 2}.
struct Element {
  char kind;
  int bytes;

  bool operator==(Element other) const { return kind == other.kind && bytes == other.bytes; }
  std::string name() const {
    return kind == 'b' ? "bool" : kind == 'E' ? "bf16" : kind + std::to_string(8 * bytes);
  }
};

// Whatever is not an integer is taken for a float, which admits __half.
template <class T>
constexpr Element element_of() {
  if (std::is_same_v<T, __nv_bfloat16>) return {'E', 2};
  const char integer = std::is_same_v<T, bool> ? 'b' : std::is_signed_v<T> ? 'i' : 'u';
  return {std::is_integral_v<T> ? integer : 'f', sizeof(T)};
}

// A dense array in device memory, by the pipeline's name for it: {"raw", pointer, {count}}.
struct Array {
  template <class T>
  Array(std::string its_name, T* its_data, Shape its_shape = {})
      : name(std::move(its_name)),
        data(const_cast<std::remove_const_t<T>*>(its_data)),
        element(element_of<std::remove_const_t<T>>()),
        shape(std::move(its_shape)) {}

  std::string name;
  void* data;
  Element element;
  Shape shape;
};

inline std::int64_t count_of(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count *= extent;
  return count;
}

[[noreturn]] inline void refuse(const std::string& name, const std::string& fault) {
  throw std::invalid_argument('"' + name + "\" " + fault);
}

inline void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw std::runtime_error(cudaGetErrorString(status));
}

// Stores `value` as an `element`. False if an integer cannot hold it.
inline bool store_number(long double value, Element element, void* place) {
  const auto store = [&](auto converted) { std::memcpy(place, &converted, element.bytes); };
  if (element.kind == 'f' || element.kind == 'E') {
    element.bytes == 4 ? store(static_cast<float>(value)) : store(static_cast<double>(value));
    return element.bytes > 2;
  }
  const int bits = element.kind == 'b' ? 1 : 8 * element.bytes - (element.kind == 'i' ? 1 : 0);
  const long double end = std::ldexp(1.0L, bits);
  if (value != std::floor(value) || value >= end || value < (element.kind == 'i' ? -end : 0)) {
    return false;
  }
  value < 0 ? store(static_cast<std::int64_t>(value)) : store(static_cast<std::uint64_t>(value));
  return true;
}

inline std::int64_t quotient(std::int64_t a, std::int64_t b) { return b == 0 ? 0 : a / b; }

}  // namespace perch_aot::v2

// Not an inline namespace, whose names would be ambiguous beside those of an older file.
namespace perch_aot {
using namespace v2;
}
