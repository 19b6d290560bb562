#pragma once
#include <span>

#include "runtime/measure/trials.h"
#include "runtime/measure/workbench.h"

namespace perch::measure {

// Compiles every trial, in parallel, and then times it: the median over several batches of runs in
// one stream, with the trials of an experiment taking turns. Each value that changes often is
// given anew before every run, so uploads and launches count.
void time_trials(std::span<Experiment> experiments, const Workbench& workbench);

}  // namespace perch::measure
