#pragma once
#include <string>
#include <string_view>

#include "perch/view.hpp"
#include "runtime/engine/device.h"

namespace perch {

// How an error names an array: `input "raw"`. The text is made only when it is needed.
struct Label {
  std::string_view role;
  std::string_view name;

  [[nodiscard]] std::string text() const;
};

// Throws unless the extents and strides describe an array that could exist.
void check_layout(const Label& label, const View& array);

// Throws unless a uniform or table could be copied from `value`.
void check_value(std::string_view name, const View& value);

// Throws unless the address suits the type, and is in the kind of memory that the view claims and
// that `device` can use.
void check_address(const Label& label, const View& array, const Device& device);

// Throws unless `array` has the type and shape of `expected`. One element fits any shape of one.
void check_matches(const Label& label, const View& array, const View& expected);

}  // namespace perch
