#include <memory>

#include "cli/commands/commands.h"
#include "cli/print/console.h"
#include "core/base/json.h"
#include "core/base/system/cores.h"
#include "core/base/text.h"
#include "runtime/inspect/installation.h"

namespace perch::cli {
namespace {

int show_devices(bool as_json) {
  const int threads = usable_core_count();
  std::string text =
      fmt::format("cpu     {}{}", threads, threads == 1 ? " thread\n" : " threads\n");
  Json list = Json::array();
  list.push(Json::object().set("format", 1).set("device", "cpu").set("threads", threads));
  const std::vector<installation::Gpu> gpus = installation::gpus();
  for (const installation::Gpu& gpu : gpus) {
    const std::string device = fmt::format("cuda:{}", gpu.index);
    const std::string arch = fmt::format("sm_{}", gpu.capability);
    text += fmt::format("{}  {}, {}, {} SMs, {}; {}\n", device, gpu.name, arch, gpu.multiprocessors,
                        bytes_text(gpu.memory_bytes), gpu.costs);
    const bool usable = gpu.unusable_reason.empty();
    text +=
        usable ? "        usable\n" : fmt::format("        not usable: {}\n", gpu.unusable_reason);
    list.push(Json::object()
                  .set("format", 1)
                  .set("device", device)
                  .set("name", gpu.name)
                  .set("arch", arch)
                  .set("multiprocessors", gpu.multiprocessors)
                  .set("memory_bytes", gpu.memory_bytes)
                  .set("usable", usable)
                  .set("reason", gpu.unusable_reason));
  }
  print(as_json ? list.text(2) + "\n" : text);
  if (gpus.empty()) print_aside(fmt::format("no GPU: {}\n", installation::why_no_gpu()));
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
