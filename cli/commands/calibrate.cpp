#include <cmath>
#include <memory>

#include "cli/commands/commands.h"
#include "cli/print/console.h"
#include "core/base/text.h"
#include "runtime/measure/calibrated_profile.h"

namespace perch::cli {
namespace {

struct CalibrateFlags {
  std::string device = "cuda";
  std::string path;
};

int calibrate_gpu(const CalibrateFlags& flags) {
  const measure::CalibratedProfile profile =
      measure::write_calibrated_profile(flags.device, flags.path, [](const std::string& card) {
        print_aside(fmt::format("Measuring {}; nothing else should be using it.\n", card));
      });
  if (profile.is_standard_output) return 0;
  print(fmt::format("Wrote {}, whose costs predict half of the measured times within {}%.\n{}",
                    profile.path, std::ceil(100 * profile.typical_error),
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
