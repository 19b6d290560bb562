#pragma once
#include "backends/cpu/formula/formula.h"

namespace perch::cpu {

// If the formula does the same to each channel, they become more columns. A row of pixels is then
// one long row, which is neither split nor joined.
void merge_channels(Formula& formula);

}  // namespace perch::cpu
