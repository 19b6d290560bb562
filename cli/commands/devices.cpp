#include <memory>
#include <thread>

#include "backends/cuda/device.h"
#include "cli/commands/commands.h"
#include "cli/print/console.h"
#include "core/base/json.h"
#include "core/base/text.h"
#include "io/profile/profile.h"
#include "planner/explain/wording.h"

namespace perch::cli {
namespace {

int show_devices(bool as_json) {
  const auto threads = static_cast<int>(std::thread::hardware_concurrency());
  std::string text = cat("cpu     ", threads, threads == 1 ? " thread\n" : " threads\n");
  Json list = Json::array();
  list.push(Json::object().set("format", 1).set("device", "cpu").set("threads", threads));
  for (const cuda::DeviceInfo& gpu : cuda::devices()) {
    const Target target = target_for_gpu(gpu.capability, gpu.name, gpu.shared_bytes);
    const std::string device = cat("cuda:", gpu.index);
    const std::string arch = cat("sm_", gpu.capability);
    text += cat(device, "  ", gpu.name, ", ", arch, ", ", gpu.multiprocessors, " SMs, ",
                bytes_text(gpu.memory_bytes), "; ", explain::costs_text(target), "\n");
    list.push(Json::object()
                  .set("format", 1)
                  .set("device", device)
                  .set("name", gpu.name)
                  .set("arch", arch)
                  .set("multiprocessors", gpu.multiprocessors)
                  .set("memory_bytes", gpu.memory_bytes));
  }
  print(as_json ? list.text(2) + "\n" : text);
  if (cuda::devices().empty()) print_aside(cat("no GPU: ", cuda::why_no_device(), "\n"));
  return 0;
}

}  // namespace

Command devices_command() {
  const auto json = std::make_shared<bool>(false);
  return {"devices",
          "List what a pipeline can run on",
          {{"--json", json.get(), "", "Print the list as JSON"}},
          [json] { return show_devices(*json); }};
}

}  // namespace perch::cli
