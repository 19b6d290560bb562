#include "io/modules/hdf5/storage.h"

#include <sys/stat.h>

#include <map>
#include <optional>

namespace perch::modules {
namespace {

constexpr std::size_t most_name_bytes = 4096;
constexpr int most_nesting = 16;  // of virtual datasets. HDF5 follows a cycle until it crashes
constexpr double unknown_bytes = 0x1p60;

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

// In the order in which HDF5 looks. Empty if it is nowhere.
std::string find_source(const std::string& source, const std::string& own_file) {
  if (source == ".") return own_file;
  const std::string folder = own_file.substr(0, own_file.rfind('/') + 1);
  const std::string beside = folder + source.substr(source.rfind('/') + 1);
  for (const std::string& path :
       {source.starts_with('/') ? source : folder + source, source, beside}) {
    if (status_of(path)) return path;
  }
  return {};
}

class Storage {
 public:
  Storage(const std::string& name, const File& request) : name_(name), request_(request) {}

  double bytes_of(hid_t dataset, int depth) {
    const Id creation = own(H5Dget_create_plist(dataset));
    if (H5Pget_external_count(creation) > 0) return external_bytes(dataset, creation);
    char text[most_name_bytes] = {};
    checked(H5Fget_name(dataset, text, sizeof text));
    const std::string own_file = text;
    const std::optional<struct stat> status = status_of(own_file);
    double bytes = status ? static_cast<double>(status->st_size) : 0;
    std::size_t sources = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL) checked(H5Pget_virtual_count(creation, &sources));
    for (std::size_t at = 0; at < sources; ++at) {
      checked(H5Pget_virtual_filename(creation, at, text, sizeof text - 1));
      const std::string file = text;
      checked(H5Pget_virtual_dsetname(creation, at, text, sizeof text - 1));
      if ((file + text).find('%') != std::string::npos) return unknown_bytes;  // a pattern for many
      const std::string path = find_source(file, own_file);
      if (path.empty()) fail_part(file, "is missing");
      bytes += source_bytes(path, text, depth + 1);
    }
    return bytes;
  }

 private:
  [[noreturn]] void fail_part(const std::string& place, const std::string& cause) const {
    throw Failure{"a part of " + name_ + " is in " + place + ", which " + cause};
  }

  double source_bytes(const std::string& path, const std::string& name, int depth) {
    const std::string place = path + ":" + name;
    if (const auto known = known_.find(place); known != known_.end()) return known->second;
    if (depth > most_nesting) fail_part(place, "leads back to itself");
    request_.check_for_stop();
    const Id file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
    if (file < 0) fail_part(path, "cannot be opened: " + last_hdf5_error());
    const Id dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
    if (dataset < 0) fail_part(place, "is missing");
    return known_[place] = bytes_of(dataset, depth);
  }

  // The elements are in raw files, one after another.
  double external_bytes(hid_t dataset, hid_t creation) const {
    const double count =
        static_cast<double>(H5Sget_simple_extent_npoints(own(H5Dget_space(dataset))));
    double rest = count * static_cast<double>(H5Tget_size(own(H5Dget_type(dataset))));
    for (int at = 0; at < H5Pget_external_count(creation) && rest > 0; ++at) {
      char path[most_name_bytes] = {};
      off_t offset = 0;
      hsize_t room = 0;
      checked(H5Pget_external(creation, at, sizeof path - 1, path, &offset, &room));
      const double bytes = std::min(rest, static_cast<double>(room));
      // HDF5 itself reports a file that it cannot find.
      const std::optional<struct stat> status = status_of(path);
      if (status && static_cast<double>(status->st_size - offset) < bytes)
        fail_part(path, "is cut short");
      rest -= bytes;
    }
    return unknown_bytes;
  }

  const std::string& name_;
  const File& request_;
  std::map<std::string, double> known_;
};

}  // namespace

double stored_bytes(hid_t dataset, const std::string& name, const File& request) {
  return Storage(name, request).bytes_of(dataset, 0);
}

}  // namespace perch::modules
