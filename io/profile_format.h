#pragma once
#include "io/toml_document.h"
#include "planner/target.h"

namespace perch {

// Reads a profile over `base`, which supplies the limits and costs that it leaves out. With no
// base, it must give them all.
[[nodiscard]] Target read_profile(const TomlValue& root, const Target* base);

}  // namespace perch
