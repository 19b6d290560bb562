#pragma once
#include "backends/cpu/formula/formula.h"

namespace perch::cpu {

// Puts simpler variants before the formula's only one: for the usual rows, in which choices by the
// row are settled, or else for blocks whose gathers stay clear of every border.
void add_variants(Formula& formula, const Kernel& kernel, const LoopSet& loops);

}  // namespace perch::cpu
