#include "io/arrays/formats/module_loader.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "core/base/system/process.h"
#include "core/base/system/stop.h"
#include "core/base/text.h"
#include "io/file/file_error.h"
#include "perch/error.hpp"

namespace perch {
namespace {

struct ModuleSlot {
  ForkSafeMutex mutex;
  const modules::Module* loaded = nullptr;
};

ModuleSlot module_slots[std::size(file_formats)];

// That of the library, the program or the Python extension that holds this code.
std::filesystem::path own_folder() {
  Dl_info info{};
  link_map* object = nullptr;
  ::dladdr1(module_slots, &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_program = object == nullptr || object->l_name[0] == 0;
  std::error_code error;
  return std::filesystem::canonical(is_program ? "/proc/self/exe" : object->l_name, error)
      .parent_path();
}

// Beside this code or in its tree's folder of libraries; or else wherever the system's loader
// looks, which for a program on perch::static is the folder that it was linked from.
std::string module_path(const std::string& name) {
  const std::filesystem::path folder = own_folder();
  for (const auto& path : {folder / name, folder / PERCH_LIBRARIES_FROM_PROGRAMS / name}) {
    if (!folder.empty() && ::access(path.c_str(), F_OK) == 0) return path;
  }
  return name;
}

const modules::Module* load_module(const FormatInfo& format, const std::string& path) {
  const std::string name = fmt::format("libperch-{}-{}.so", format.name, PERCH_VERSION);
  void* const library = ::dlopen(module_path(name).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = library != nullptr ? ::dlsym(library, "perch_file_module") : nullptr;
  if (entry != nullptr) return reinterpret_cast<decltype(&perch_file_module)>(entry)();
  throw Error(
      Error::Kind::machine, Error::Place{.file = path},
      fmt::format("{} needs the module {}, which cannot be loaded: {}", format.phrase, name,
                  ::dlerror()),
      fmt::format("install the package {}. If Perch was built without that, build it again.",
                  format.package));
}

}  // namespace

void use_module(FileFormat format, const std::string& path,
                const std::function<void(const modules::Module&)>& use) {
  ModuleSlot& slot = module_slots[static_cast<std::size_t>(format)];
  // Not every build of HDF5 has locks, and libsndfile has one error for the whole process.
  const bool takes_turns = format == FileFormat::hdf5 || format == FileFormat::wav;
  std::unique_lock lock(slot.mutex);
  if (slot.loaded == nullptr) slot.loaded = load_module(info_of(format), path);
  if (!takes_turns) lock.unlock();
  try {
    use(*slot.loaded);
  } catch (const modules::Failure& failure) {
    if (failure.system_error == 0) fail_in(path, failure.message, failure.help);
    errno = failure.system_error;
    fail_errno(path, "read or write the file");
  }
}

modules::File module_file(const FileSpec& spec, int descriptor) {
  return {.descriptor = descriptor,
          .path = spec.path,
          .dataset = spec.columns,
          .sample_rate = spec.sample_rate.value_or(default_sample_rate),
          .quality = spec.quality.value_or(default_jpeg_quality),
          .check_for_stop = [] { check_for_stop(1e4); }};
}

}  // namespace perch
