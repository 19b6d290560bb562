#pragma once
#include <string>

#include "runtime/measure/fit.h"
#include "runtime/measure/probe.h"
#include "runtime/measure/timing.h"

namespace perch::measure {

// The probes that costs are fitted to. Each has the typical length of its size class.
[[nodiscard]] std::vector<Probe> calibration_probes();

// Each probe, timed in every legal placement on the device that `options` names.
struct TimedProbes {
  TimedProbes(std::span<const Probe> probes, const Options& options);

  std::string card;
  Array data;  // what the probes read
  std::vector<Experiment> experiments;
};

// Measures a GPU, and fits the profile of its architecture to that.
[[nodiscard]] Fit calibrate(const cuda::DeviceInfo& device);

}  // namespace perch::measure
