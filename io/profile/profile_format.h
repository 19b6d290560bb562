#pragma once
#include "io/toml/toml_document.h"
#include "planner/plan/target.h"

namespace perch {

// Reads a profile over `base`, which supplies the limits and costs that it leaves out. With no
// base, it must give them all.
[[nodiscard]] Target read_profile(const TomlValue& root, const Target* base);

}  // namespace perch
