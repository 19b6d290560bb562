#pragma once
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/graph/op.h"

namespace perch {

// Gives the value of one call, for these arguments.
using BuildCall = std::function<Argument(const std::vector<Argument>&)>;

[[nodiscard]] Argument argument_of(const Expr& expr);
[[nodiscard]] Argument argument_of(const OpResults& results);

// The several results of a call, or its only one.
[[nodiscard]] std::span<Argument> results_in(Argument& value);

// For messages: "None", "a list", "an array of shape (3,)".
[[nodiscard]] std::string describe(const Argument& argument);

// What keeps `argument` from being an array or a nested list of arrays; null if nothing does.
[[nodiscard]] const Argument* first_non_array(const Argument& argument);

// Such an argument as one array.
[[nodiscard]] Expr array_of(const Argument& argument);

}  // namespace perch
