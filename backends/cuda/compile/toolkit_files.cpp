#include "backends/cuda/compile/toolkit_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/system/process.h"
#include "core/base/text.h"

namespace perch::cuda {
namespace {

constexpr const char* usual_toolkit = "/usr/local/cuda";

std::string from_environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

std::vector<std::string_view> listed_folders(std::string_view list) {
  std::vector<std::string_view> folders;
  while (!list.empty()) {
    const std::string_view folder = list.substr(0, list.find(':'));
    list.remove_prefix(std::min(folder.size() + 1, list.size()));
    if (!folder.empty()) folders.push_back(folder);
  }
  return folders;
}

// Those that the user or the build chose.
std::vector<std::string> named_toolkits() {
  std::vector<std::string> toolkits{from_environment("CUDA_HOME"), from_environment("CUDA_PATH")};
#ifdef PERCH_TOOLKIT_DIR
  toolkits.emplace_back(PERCH_TOOLKIT_DIR);
#endif
  std::erase(toolkits, "");
  return toolkits;
}

struct SitePackages {
  ForkSafeMutex mutex;
  std::string folders = from_environment("PERCH_SITE_PACKAGES");
};

SitePackages& site_packages() {
  return made_once([] { return SitePackages(); });
}

}  // namespace

std::string find_in_folders(std::string_view name, std::string_view folders) {
  for (const std::string_view folder : listed_folders(folders)) {
    std::string path = fmt::format("{}/{}", folder, name);
    if (access(path.c_str(), R_OK) == 0) return path;
  }
  return {};
}

std::string find_program(std::string_view name) {
  std::string folders;
  for (const std::string& toolkit : named_toolkits()) folders += toolkit + "/bin:";
  folders += fmt::format("{}/bin:{}", usual_toolkit, from_environment("PATH"));
  return find_in_folders(name, folders);
}

std::vector<std::string> library_places(int major) {
  std::vector<std::string> places;
  const auto add_toolkit = [&](std::string_view toolkit) {
    places.push_back(fmt::format("{0}/lib64:{0}/lib", toolkit));
  };
  for (const std::string& toolkit : named_toolkits()) add_toolkit(toolkit);
  SitePackages& packages = site_packages();
  const std::lock_guard lock(packages.mutex);
  for (const std::string_view folder : listed_folders(packages.folders)) {
    // The wheels of CUDA 12 have a folder each, and later ones share one.
    places.push_back(major == 12
                         ? fmt::format("{0}/nvidia/cuda_nvrtc/lib:{0}/nvidia/nvjitlink/lib", folder)
                         : fmt::format("{}/nvidia/cu{}/lib", folder, major));
  }
  add_toolkit(usual_toolkit);
  places.push_back(from_environment("LD_LIBRARY_PATH"));
  return places;
}

void set_site_packages(std::string folders) {
  SitePackages& packages = site_packages();
  const std::lock_guard lock(packages.mutex);
  packages.folders = std::move(folders);
}

std::string file_identity(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return path;
  return fmt::format("{} {} {}", path, status.st_size, status.st_mtime);
}

}  // namespace perch::cuda
