#include "runtime/measure/calibrated_profile.h"

#include <cmath>
#include <filesystem>

#include "core/base/source.h"
#include "core/base/text.h"
#include "io/file/output_file.h"
#include "io/profile/profile.h"
#include "runtime/engine/device.h"
#include "runtime/measure/calibration.h"

namespace perch::measure {
namespace {

std::string default_profile_path(const std::string& card) {
  std::string path = calibrated_profile_path(card);
  if (path.empty()) fail("there is no home folder for the profile", "name a file with --out.");
  // If this fails, so does making the file, with the better message.
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  return path;
}

}  // namespace

CalibratedProfile write_calibrated_profile(
    const std::string& device_name, const std::string& path,
    const std::function<void(const std::string& card)>& on_start) {
  if (cuda::devices().empty())
    fail_machine(fmt::format("there is no GPU to measure: {}", cuda::why_no_device()));
  const Device device({.device = device_name == "auto" ? "cuda" : device_name});
  if (!device.is_gpu()) fail("only a GPU can be calibrated", "a device is cuda or cuda:N.");
  const cuda::DeviceInfo& gpu = cuda::device_of(*device.context());
  OutputFile file(path.empty() ? default_profile_path(gpu.name) : path);

  on_start(gpu.name);
  const Fit fit = calibrate(gpu);
  file.write(fmt::format("# Written by `perch calibrate` of Perch {}.\n{}", PERCH_VERSION,
                         profile_text(fit.target)));
  file.commit();
  return {file.path(), is_standard_output(file.path()), std::expm1(fit.typical_error)};
}

}  // namespace perch::measure
