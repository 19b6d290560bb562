#pragma once
#include "planner/kernels/lower.h"

namespace perch::planner {

// The untyped uniform that `id` only gives a type to. The result keeps the user's name.
[[nodiscard]] std::optional<std::size_t> parameter_converted_by(const Planning& planning,
                                                                ExprId id);

// These add a host task, once for each expression, and give the buffer that it fills.
BufferId compute_array_on_host(Planning& planning, const ArrayFacts& facts, ExprId array);
BufferId compute_scalar_on_host(Planning& planning, ExprId scalar);

// Adds a host task for each requirement of a live node.
void add_checks(Planning& planning, const ArrayFacts& facts);

}  // namespace perch::planner
