#pragma once
#include <array>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>

#include "perch/export.hpp"
#include "perch/type.hpp"

namespace perch {

inline constexpr std::size_t max_rank = 8;

/// Extents or strides, held inline so that making a view allocates nothing.
class PERCH_API Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<std::int64_t> dims) : Dims(std::span(dims.begin(), dims.size())) {}
  explicit Dims(std::span<const std::int64_t> dims) {
    for (const std::int64_t dim : dims) push_back(dim);
  }

  /// Throws past `max_rank`.
  void push_back(std::int64_t dim);
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] const std::int64_t* begin() const noexcept { return dims_.data(); }
  [[nodiscard]] const std::int64_t* end() const noexcept { return dims_.data() + size_; }
  std::int64_t operator[](std::size_t axis) const noexcept { return dims_[axis]; }
  std::int64_t& operator[](std::size_t axis) noexcept { return dims_[axis]; }
  bool operator==(const Dims&) const = default;

 private:
  std::array<std::int64_t, max_rank> dims_{};
  std::size_t size_ = 0;
};

enum class Memory : std::uint8_t { host, device };

/// An array in memory that someone else owns.
struct PERCH_API View {
  void* data = nullptr;
  Type type = Type::f32;
  Dims shape;
  Dims strides;  ///< In elements, and of any sign. Empty means dense, in C order.
  Memory memory = Memory::host;
  bool writable = false;

  /// The number of elements.
  [[nodiscard]] std::int64_t size() const noexcept;
  [[nodiscard]] bool is_dense() const noexcept;
};

template <class T>
[[nodiscard]] View view(T* data, const Dims& shape, const Dims& strides = {}) {
  return {const_cast<std::remove_const_t<T>*>(data),
          type_of<T>(),
          shape,
          strides,
          Memory::host,
          !std::is_const_v<T>};
}

/// Views a contiguous host container, such as a `std::vector` or a `std::span`.
template <class Container>
requires std::is_pointer_v<decltype(std::data(std::declval<Container&>()))>
[[nodiscard]] View view(Container&& container) {
  return view(std::data(container), {static_cast<std::int64_t>(std::size(container))});
}

template <class T>
[[nodiscard]] View device_view(T* data, const Dims& shape, const Dims& strides = {}) {
  View result = view(data, shape, strides);
  result.memory = Memory::device;
  return result;
}

}  // namespace perch
