#include "backends/cuda/compile/toolkit_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/text.h"

namespace perch::cuda {
namespace {

std::string find_in_folders(std::string_view name, std::string_view prefix,
                            std::string_view folders) {
  while (!folders.empty()) {
    const std::string_view folder = folders.substr(0, folders.find(':'));
    folders.remove_prefix(std::min(folder.size() + 1, folders.size()));
    std::string path = fmt::format("{}{}/{}", prefix, folder, name);
    if (!folder.empty() && access(path.c_str(), R_OK) == 0) return path;
  }
  return {};
}

}  // namespace

std::string find_in_toolkit(std::string_view name, std::string_view folders, const char* variable) {
  const char* const toolkits[] = {std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"),
#ifdef PERCH_TOOLKIT_DIR
                                  PERCH_TOOLKIT_DIR,
#endif
                                  "/usr/local/cuda"};
  for (const char* toolkit : toolkits) {
    if (toolkit == nullptr || *toolkit == '\0') continue;
    std::string path = find_in_folders(name, fmt::format("{}/", toolkit), folders);
    if (!path.empty()) return path;
  }
  const char* listed = std::getenv(variable);
  return find_in_folders(name, "", listed != nullptr ? listed : "");
}

std::string file_identity(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return path;
  return fmt::format("{} {} {}", path, status.st_size, status.st_mtime);
}

}  // namespace perch::cuda
