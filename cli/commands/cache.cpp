#include <memory>

#include "backends/cuda/compile/disk_cache.h"
#include "cli/commands/commands.h"
#include "cli/print/console.h"
#include "core/base/source.h"
#include "core/base/text.h"

namespace perch::cli {
namespace {

std::string usage_text(cuda::DiskCache::Usage usage) {
  return cat(usage.entries, usage.entries == 1 ? " entry, " : " entries, ",
             bytes_text(usage.bytes));
}

int manage_cache(const std::string& action) {
  const std::vector<std::string> actions = {"show", "clear"};
  const cuda::DiskCache cache;
  if (action == "clear") {
    print(cat("removed ", usage_text(cache.clear()), "\n"));
  } else if (action != "show") {
    fail(cat("perch cache cannot ", quote(action)), suggest(action, actions));
  } else if (cache.directory().empty()) {
    print("there is no cache folder: set PERCH_CACHE_DIR or HOME\n");
  } else {
    print(cat("folder  ", cache.directory(), "\nholds   ", usage_text(cache.usage()), "\nlimit   ",
              usage_text(cache.limit()), "\n"));
  }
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
