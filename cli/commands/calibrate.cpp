#include <cmath>
#include <filesystem>
#include <memory>

#include "cli/commands/commands.h"
#include "cli/print/console.h"
#include "core/base/text.h"
#include "io/file/output_file.h"
#include "io/profile/profile.h"
#include "runtime/engine/device.h"
#include "runtime/measure/calibration.h"

namespace perch::cli {
namespace {

struct CalibrateFlags {
  std::string device = "cuda";
  std::string path;
};

std::string default_profile_path(const std::string& card) {
  std::string path = calibrated_profile_path(card);
  if (path.empty()) fail("there is no home folder for the profile", "name a file with --out.");
  // If this fails, so does making the file, with the better message.
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  return path;
}

int calibrate_gpu(const CalibrateFlags& flags) {
  if (cuda::devices().empty())
    fail_machine(cat("there is no GPU to measure: ", cuda::why_no_device()));
  const Device device({.device = flags.device == "auto" ? "cuda" : flags.device});
  if (!device.is_gpu()) fail("only a GPU can be calibrated", "a device is cuda or cuda:N.");
  const cuda::DeviceInfo& gpu = cuda::device_of(*device.context());
  OutputFile file(flags.path.empty() ? default_profile_path(gpu.name) : flags.path);

  print_aside(cat("Measuring ", gpu.name, "; nothing else should be using it.\n"));
  const measure::Fit fit = measure::calibrate(gpu);
  file.write(cat("# Written by `perch calibrate` of Perch ", PERCH_VERSION, ".\n",
                 profile_text(fit.target)));
  file.commit();

  if (is_standard_output(file.path())) return 0;
  print(cat("Wrote ", file.path(), ", whose costs predict half of the measured times within ",
            std::ceil(100 * std::expm1(fit.typical_error)), "%.\n",
            flags.path.empty() ? "Plans for this card now use it; delete it to undo that.\n"
                               : "Give it to --arch to plan with it.\n"));
  return 0;
}

}  // namespace

Command calibrate_command() {
  const auto flags = std::make_shared<CalibrateFlags>();
  return {
      "calibrate",
      "Measure this GPU, and write a profile that later plans use",
      {{"--device", &flags->device, "NAME", "cuda (the default) or cuda:N"},
       {"--out", &flags->path, "FILE", "Write the profile here, where no plan looks by itself"}},
      [flags] { return calibrate_gpu(*flags); }};
}

}  // namespace perch::cli
