#pragma once
#include <string_view>

#include "core/graph/graph.h"

namespace perch {

// The type in which a uniform or table is held.
[[nodiscard]] Type stored_type(const Parameter& parameter);

// Checks the host view `given` as a new value of the same shape, and writes it to `destination`,
// densely and in the parameter's type. It throws, with `destination` untouched, for a fraction set
// on an integer, a number that does not fit, a value outside min and max, or another shape.
// Allocates nothing unless it throws.
void convert_value(const Parameter& parameter, const View& given, void* destination);

// The same into a new array. A table may also change its shape here.
[[nodiscard]] Array converted_value(const Parameter& parameter, const View& given);

// A value as a command line gives it: "2", "1e-3", "true", "2,1,1.6" or "[[1, 0], [0, 1]]".
// The array is bool, i64, u64 or f64. `name` is for the error.
[[nodiscard]] Array parse_value(std::string_view name, std::string_view text);

// For messages: "at least 0", "from 0 to 1".
[[nodiscard]] std::string range_text(double lowest, double highest);

}  // namespace perch
