#pragma once
#include <functional>
#include <string>

namespace perch::measure {

struct CalibratedProfile {
  std::string path;
  bool is_standard_output = false;
  double typical_error = 0;  // as a share of the measured time; half of the predictions are closer
};

// Measures a GPU, and writes its profile to `path` or, if that is empty, where later plans look.
// `on_start` gets the card's name once it is known that the file can be made.
[[nodiscard]] CalibratedProfile write_calibrated_profile(
    const std::string& device_name, const std::string& path,
    const std::function<void(const std::string& card)>& on_start);

}  // namespace perch::measure
