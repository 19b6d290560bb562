#pragma once
#include <span>

#include "runtime/measure/trials.h"
#include "runtime/measure/workbench.h"

namespace perch::measure {

// Compiles every trial, in parallel, and then times it: the lower quartile of batches of runs in
// one stream, with the trials of an experiment taking turns. Each value that changes often is
// given anew before every run, so uploads and launches count. Other work on the host only ever
// adds time, hence the quartile.
void time_trials(std::span<Experiment> experiments, const Workbench& workbench);

}  // namespace perch::measure
