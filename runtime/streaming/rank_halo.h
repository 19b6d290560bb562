#pragma once
#include "perch/options.hpp"
#include "planner/plan/chunk_axis.h"
#include "runtime/streaming/pass/elements.h"

namespace perch::streaming {

// Reads a rank's `own` rows, which `array` holds, and the halo around them, which other ranks hold.
// A halo may wrap around. All ranks must call it together.
[[nodiscard]] ElementReader reader_with_halo(const Ranks& ranks, const View& array, RowRange own,
                                             std::int64_t history, std::int64_t ahead);

}  // namespace perch::streaming
