#include <algorithm>

#include "backends/cuda/device.h"
#include "core/base/text.h"

namespace perch::cuda {

const DeviceInfo& default_device() {
  const auto found = std::ranges::find_if(devices(), &DeviceInfo::is_supported);
  return found != devices().end() ? *found : devices().front();
}

std::string why_unsupported(const DeviceInfo& gpu) {
  return fmt::format("the {} is sm_{}, and Perch needs sm_{} or later", gpu.name, gpu.capability,
                     least_capability);
}

}  // namespace perch::cuda
