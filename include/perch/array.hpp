#pragma once
#include <memory>
#include <vector>

#include "perch/export.hpp"
#include "perch/view.hpp"

namespace perch {

namespace detail {
class Storage;
}

/// A dense array that owns its memory, on the host or on a GPU. Copies share that memory.
class PERCH_API Array {
 public:
  Array() = default;
  /// Allocates host memory, and leaves it unset.
  Array(Type type, const Dims& shape);
  Array(const View& view, std::shared_ptr<detail::Storage> storage);

  /// Copies a host view of any strides.
  [[nodiscard]] static Array copy_of(const View& source);

  [[nodiscard]] Type type() const noexcept { return view_.type; }
  [[nodiscard]] const Dims& shape() const noexcept { return view_.shape; }
  [[nodiscard]] std::int64_t size() const noexcept { return view_.size(); }
  /// Does not wait: on a GPU the contents are ready in the order of the run's stream.
  [[nodiscard]] const View& view() const noexcept { return view_; }
  explicit operator bool() const noexcept { return storage_ != nullptr; }

  /// This array if it is on the host; otherwise waits for it and returns a copy.
  [[nodiscard]] Array to_host() const;

  /// The only element, converted. Waits for it.
  template <class T>
  [[nodiscard]] T item() const {
    T result{};
    convert_into(&result, type_of<T>(), 1);
    return result;
  }

  /// Every element in C order, converted. Waits for them.
  template <class T>
  [[nodiscard]] std::vector<T> to_vector() const {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    std::vector<Stored> result(static_cast<std::size_t>(size()));
    convert_into(result.data(), type_of<T>(), size());
    if constexpr (std::is_same_v<T, bool>) {
      return {result.begin(), result.end()};
    } else {
      return result;
    }
  }

 private:
  void convert_into(void* destination, Type type, std::int64_t count) const;

  View view_;
  std::shared_ptr<detail::Storage> storage_;
};

[[nodiscard]] inline View view(const Array& array) { return array.view(); }

}  // namespace perch
