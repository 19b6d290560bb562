#pragma once
#include <optional>

#include "planner/kernels/draft.h"

namespace perch::planner {

// An address of the form `offset + sum(coordinate[k] * strides[k])`.
struct Affine {
  Size offset;
  Shape strides;
};

// The i64 expression `address` in that form, over `rank` coordinates, if it has it.
[[nodiscard]] std::optional<Affine> affine_form(ExprPool& pool, ExprId address, std::size_t rank);

// Whether it moves on by `width` for each element of `domain`, in C order.
[[nodiscard]] bool advances_by(std::int64_t width, const Affine& address, const Shape& domain);
[[nodiscard]] bool same_address(const Affine& a, const Affine& b);

// A load or a store in device memory, at an address that varies.
struct DataAccess {
  BufferId buffer = no_buffer;
  ExprId address = no_expr;
  std::optional<Affine> affine;
  std::int32_t bytes = 0;  // of an element
  bool written = false;
};

[[nodiscard]] std::vector<DataAccess> data_accesses(const Problem& problem, const Storage& storage,
                                                    const Draft& draft);

}  // namespace perch::planner
