#include "runtime/streaming/host_memory.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <vector>

namespace perch::streaming {
namespace {

// What one version of control groups calls things.
struct GroupNames {
  std::string_view file_system;
  std::string_view controller;  // version 2 has one tree for all
  const char* limit;
  const char* usage;
  std::string_view cache[2];  // in memory.stat
};

constexpr GroupNames group_versions[] = {
    {"cgroup2", "", "memory.max", "memory.current", {"active_file", "inactive_file"}},
    {"cgroup",
     "memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file", "total_inactive_file"}}};

// The number that one of the kernel's files starts with, or that follows the word `label`.
std::optional<std::int64_t> number_in(const std::filesystem::path& path,
                                      std::string_view label = {}) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  std::string word;
  while (word != label && file >> word) continue;
  std::int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

bool lists(const std::string& names, std::string_view name) {
  return ("," + names + ",").find("," + std::string(name) + ",") != std::string::npos;
}

// From lines such as "4:memory:/job/step". Empty if there is none.
std::filesystem::path own_group(const std::string& root, const GroupNames& names) {
  std::ifstream file(root + "/proc/self/cgroup");
  std::string number, controllers, group;
  while (std::getline(file, number, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, group)) {
    if (lists(controllers, names.controller)) return group;
  }
  return {};
}

// The folders of the process's group and of those above it. A container mounts only part of the
// tree.
std::vector<std::filesystem::path> group_folders(const std::string& root, const GroupNames& names) {
  const std::filesystem::path group = own_group(root, names);
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; !group.empty() && std::getline(mounts, line);) {
    std::istringstream fields(line);
    std::string other, top, place, file_system, options;
    fields >> other >> other >> other >> top >> place;
    while (fields >> other && other != "-") continue;
    fields >> file_system >> other >> options;
    if (file_system != names.file_system) continue;
    if (!names.controller.empty() && !lists(options, names.controller)) continue;
    std::vector<std::filesystem::path> folders = {root + place};
    for (const std::filesystem::path& step : group.lexically_relative(top)) {
      if (step == "." || step == "..") break;
      folders.push_back(folders.back() / step);
    }
    return folders;
  }
  return {};
}

// Cached files count as used, but the kernel drops them before it ends a process.
std::optional<std::int64_t> room_in(const std::filesystem::path& folder, const GroupNames& names) {
  const std::optional<std::int64_t> limit = number_in(folder / names.limit);
  if (!limit) return std::nullopt;
  std::int64_t used = number_in(folder / names.usage).value_or(0);
  for (const std::string_view label : names.cache) {
    used -= number_in(folder / "memory.stat", label).value_or(0);
  }
  return *limit - std::clamp<std::int64_t>(used, 0, *limit);
}

}  // namespace

std::int64_t free_host_memory(const std::string& root) {
  const std::optional<std::int64_t> kilobytes = number_in(root + "/proc/meminfo", "MemAvailable:");
  std::int64_t free =
      kilobytes ? *kilobytes * 1024 : ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  for (const GroupNames& names : group_versions) {
    for (const std::filesystem::path& folder : group_folders(root, names)) {
      free = std::min(free, room_in(folder, names).value_or(free));
    }
  }
  return free;
}

}  // namespace perch::streaming
