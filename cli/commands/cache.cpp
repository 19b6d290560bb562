#include <memory>

#include "cli/commands/commands.h"
#include "cli/print/console.h"
#include "core/base/source.h"
#include "core/base/text.h"
#include "runtime/inspect/installation.h"

namespace perch::cli {
namespace {

std::string usage_text(installation::CacheSize usage) {
  return fmt::format("{}{}{}", usage.entries, usage.entries == 1 ? " entry, " : " entries, ",
                     bytes_text(usage.bytes));
}

int manage_cache(const std::string& action) {
  const std::vector<std::string> actions = {"show", "clear"};
  if (action == "clear") {
    print(fmt::format("removed {}\n", usage_text(installation::clear_kernel_cache())));
    return 0;
  }
  if (action != "show") fail("perch cache cannot " + quote(action), suggest(action, actions));
  const installation::KernelCache cache = installation::kernel_cache();
  print(cache.folder.empty() ? "there is no cache folder: set PERCH_CACHE_DIR or HOME\n"
                             : fmt::format("folder  {}\nholds   {}\nlimit   {}\n", cache.folder,
                                           usage_text(cache.held), usage_text(cache.limit)));
  return 0;
}

}  // namespace

Command cache_command() {
  const auto action = std::make_shared<std::string>("show");
  return {"cache",
          "Show or clear the cache of compiled kernels",
          {{"ACTION", action.get(), "show|clear", "What to do; the default is show"}},
          [action] { return manage_cache(*action); }};
}

}  // namespace perch::cli
