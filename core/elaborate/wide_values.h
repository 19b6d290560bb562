#pragma once
#include <vector>

#include "core/graph/op.h"
#include "core/graph/op_argument.h"

// `0.1 * (x > 0)` is f32, but nothing in it asks for so few digits. So a float that is made of
// bools and untyped numbers alone is also built in f64, and that `wide` value stands in for it
// where it meets f64. The planner drops whichever is not used.
namespace perch {

// Builds a call so, whatever its op.
[[nodiscard]] Argument build_keeping_digits(const std::vector<Argument>& arguments,
                                            const BuildCall& build);

// A number, an array or a nested list of them, as one array.
[[nodiscard]] Argument as_one_array(const Argument& argument);

}  // namespace perch
