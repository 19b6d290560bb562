#pragma once
#include "backends/cpu/formula/formula.h"

namespace perch::cpu {

// Takes a long `min` or `max` of integers three at a time, and then three of those. Along a row,
// the threes are then shifts of one another, and are computed once.
void regroup_extremes(Formula& formula, Variant& variant);

}  // namespace perch::cpu
