#pragma once
#include <optional>
#include <string_view>

#include "bindings/python/src/library.h"
#include "perch/array.hpp"

namespace perch::python {

// A Python array, seen with no copy.
struct Borrowed {
  View view;
  nb::object array;
  nb::object keeper;   // holds the memory, where the array alone is not enough
  nb::object negated;  // the caller's tensor, if `array` is a copy because of its negative bit
  const Library* library = nullptr;
};

// The stream of one call. It is the current one of the first library that brings a GPU array, and
// every other library is asked to make its arrays ready there.
struct CallStream {
  Stream stream = nullptr;
  const Library* owner = nullptr;
  bool must_wait = false;  // some memory could be freed or read outside the stream's order
};

// Reading may copy: a list, a negated tensor, or a NumPy array that is unaligned or in the other
// byte order. A list or a Python number takes `type`, if that is given and every value fits. Errors
// carry `name`.
[[nodiscard]] Borrowed borrow_to_read(std::string_view name, nb::handle value, CallStream& call,
                                      std::optional<Type> type = {});
[[nodiscard]] Borrowed borrow_to_write(std::string_view name, nb::handle value, CallStream& call);
// For an array that a library has just made for a result.
[[nodiscard]] Borrowed borrow_new(std::string_view name, nb::handle value, CallStream& call);

[[nodiscard]] nb::tuple tuple_of(const Dims& dims);

// An object with `__dlpack__` that shares the memory of `array`, which must be ready.
[[nodiscard]] nb::object exported(const Array& array, int device);
[[nodiscard]] nb::object numpy_array_of(const Array& array);

}  // namespace perch::python
