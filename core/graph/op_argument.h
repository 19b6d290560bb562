#pragma once
#include <string>

#include "core/graph/op.h"

namespace perch {

// For messages: "None", "a list", "an array of shape (3,)".
[[nodiscard]] std::string describe(const Argument& argument);

// What keeps `argument` from being an array or a nested list of arrays; null if nothing does.
[[nodiscard]] const Argument* first_non_array(const Argument& argument);

// Such an argument as one array.
[[nodiscard]] Expr array_of(const Argument& argument);

}  // namespace perch
