#pragma once
#include <nanobind/nanobind.h>

#include "bindings/python/src/dlpack_abi.h"
#include "bindings/python/src/interpreter.h"
#include "perch/options.hpp"

namespace perch::python {

// How to deal with the arrays of one Python type: perch/_libraries.py, as a call reads it.
struct Library {
  nb::object python;        // one object for all the types of a library
  nb::object empty;         // None if its arrays cannot be written
  nb::object mark_written;  // None if it does not count the writes to an array
  nb::object is_negated;    // invalid unless an array can stand for the negative of its memory
  bool is_array = false;
  bool is_numpy = false;
  bool has_streams = false;
  bool tracks_gradients = false;
  const dlpack::Exchange* exchange = nullptr;

  // Where the library now queues work for the GPU `device`, on which `array` lies.
  [[nodiscard]] Stream current_stream(nb::handle array, int device) const;
};

[[nodiscard]] const Library& library_of(nb::handle value);
[[nodiscard]] const Library& numpy_library();

// A function of perch/_libraries.py.
[[nodiscard]] nb::object helper(const char* name);

}  // namespace perch::python
