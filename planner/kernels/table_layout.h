#pragma once
#include "planner/kernels/draft.h"

namespace perch::planner {

// Chooses how a GPU holds each table whose lookups read several channels of one row, such as a
// colour cube. A row becomes one wide load, padded if need be. Or, where the table is too large for
// shared memory but one channel of it fits, each block computes one channel from its own plane.
// Adds the kernels that make the rearranged copies.
[[nodiscard]] Drafts lay_out_tables(const Problem& problem, Drafts drafts);

}  // namespace perch::planner
