#pragma once
#include "perch/options.hpp"
#include "perch/perch.h"

namespace perch::c {

// Throws for a setting that it does not know.
[[nodiscard]] Options options_from(const perch_options* given);

}  // namespace perch::c
