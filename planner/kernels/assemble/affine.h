#pragma once
#include <optional>

#include "planner/arrays/storage.h"
#include "planner/kernels/assemble/size_program.h"

namespace perch::planner {

// An address of the form `offset + sum(coordinate[k] * strides[k])`.
struct Affine {
  Size offset;
  Shape strides;
};

// The i64 expression `address` in that form, over `rank` coordinates, if it has it.
[[nodiscard]] std::optional<Affine> affine_form(ExprPool& pool, ExprId address, std::size_t rank);

// Describes an affine address into `buffer` for a kernel over `domain`, and finds whether it walks
// through memory in step with the kernel's elements.
[[nodiscard]] Access access_for(const Storage& storage, SizeProgram& sizes, BufferId buffer,
                                const Affine& address, const Shape& domain);

}  // namespace perch::planner
