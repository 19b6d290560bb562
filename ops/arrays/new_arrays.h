#pragma once
#include <optional>

#include "core/graph/op.h"

// Reading the shape and the type of an array that is made from nothing.
namespace perch::ops {

// `value`, which the parameter `name` gave, as an integer that a plan can be made for.
[[nodiscard]] Size planned_size(const Call& call, std::string_view name, const Expr& value);
// The one count, or the list of them, that the parameter gives.
[[nodiscard]] Shape counts_of(const Call& call, std::string_view name);

// The shape as that of data, whose axes can be cut into chunks. See core/ir/generated.h.
[[nodiscard]] Shape as_data(ExprPool& pool, Shape shape);
// The same, unless the array is short enough to serve as a table.
[[nodiscard]] Shape as_data_if_long(const Call& call, const Shape& shape);

// The option "type", which NumPy calls "dtype", and the type that a call gives it.
[[nodiscard]] OpParameter type_parameter(const char* doc, const char* default_value = "None");
[[nodiscard]] std::optional<Type> given_type(const Call& call);

}  // namespace perch::ops
