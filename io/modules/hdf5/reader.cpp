#include "io/modules/hdf5/handles.h"
#include "io/modules/hdf5/storage.h"

namespace perch::modules {
namespace {

constexpr std::size_t most_listed = 12;

// The first few datasets below `group`, with `prefix` before their names. A link to another file
// counts as one.
std::vector<std::string> datasets_in(hid_t group, const std::string& prefix) {
  std::vector<std::string> names;
  const auto note = [](hid_t top, const char* name, const H5L_info_t* link, void* data) noexcept {
    auto& found = *static_cast<std::vector<std::string>*>(data);
    const Id object(link->type == H5L_TYPE_HARD ? H5Oopen(top, name, H5P_DEFAULT) : -1);
    if (link->type == H5L_TYPE_EXTERNAL || (object >= 0 && H5Iget_type(object) == H5I_DATASET)) {
      found.emplace_back(name);
    }
    return found.size() > most_listed ? 1 : 0;
  };
  checked(H5Lvisit(group, H5_INDEX_NAME, H5_ITER_INC, note, &names));
  for (std::string& name : names) name.insert(0, prefix);
  return names;
}

[[noreturn]] void fail_with_choices(const std::string& message,
                                    const std::vector<std::string>& names) {
  if (names.empty()) throw Failure{message, "it holds no dataset."};
  std::string list;
  for (std::size_t at = 0; at < names.size(); ++at) {
    list += (at == 0 ? "" : ", ") + (at < most_listed ? names[at] : "and more");
  }
  throw Failure{
      message, "add a dataset to the file's name, as in :" + names[0] + ". It holds " + list + "."};
}

// That of the dataset which `wanted` names, or of the only one in the group that it names.
std::string dataset_name(hid_t file, const std::string& wanted) {
  std::string name = wanted.starts_with('/') ? wanted : "/" + wanted;
  const Id object(H5Oopen(file, name.c_str(), H5P_DEFAULT));
  if (object < 0) {
    const std::string cause = last_hdf5_error();
    H5L_info_t link{};
    if (H5Lget_info(file, name.c_str(), &link, H5P_DEFAULT) < 0) {
      fail_with_choices("the file has no dataset " + name, datasets_in(file, "/"));
    }
    throw Failure{name +
                  (link.type == H5L_TYPE_HARD ? " is damaged, or needs a later version of HDF5: "
                                              : " is a link that cannot be followed: ") +
                  cause};
  }
  if (H5Iget_type(object) != H5I_GROUP) return name;
  const std::vector<std::string> names =
      datasets_in(object, name.ends_with('/') ? name : name + "/");
  if (names.size() == 1) return names[0];
  fail_with_choices(name == "/" ? "no dataset is named" : name + " is a group, not a dataset",
                    names);
}

Type element_type(hid_t stored, const std::string& name) {
  const H5T_class_t family = H5Tget_class(stored);
  std::optional<Type> type;
  if (family == H5T_ENUM && H5Tequal(stored, hdf5_type(Type::boolean)) > 0) {
    type = Type::boolean;
  } else if (family == H5T_FLOAT) {
    type = type_with(TypeKind::floating, H5Tget_size(stored));
    // Another float of two bytes, such as bf16, does not fit f16.
    if (type == Type::f16 && H5Tget_ebias(stored) != H5Tget_ebias(hdf5_type(Type::f16))) {
      type = Type::f32;
    }
  } else if (family == H5T_INTEGER || family == H5T_ENUM) {
    const bool is_signed = H5Tget_sign(stored) != H5T_SGN_NONE;
    type = type_with(is_signed ? TypeKind::signed_integer : TypeKind::unsigned_integer,
                     H5Tget_size(stored));
  }
  if (type) return *type;
  throw Failure{name + " holds " +
                (family == H5T_STRING     ? "text"
                 : family == H5T_COMPOUND ? "records or complex numbers"
                                          : "elements of another kind") +
                ", and only bool, integers and floats of up to 64 bits can be read"};
}

// Debian's, or nothing.
const char* package_of_filter(H5Z_filter_t filter) {
  switch (filter) {
    case 307:                                 // bzip2
    case 32004: return "hdf5-filter-plugin";  // LZ4
    case 32000:                               // LZF
    case 32008: return "bitshuffle";
    case 32001: return "hdf5-filter-plugin-blosc-serial";
    default: return "";
  }
}

// Returns how many there are.
int check_filters(hid_t creation, const std::string& name) {
  const int count = checked(H5Pget_nfilters(creation));
  for (int at = 0; at < count; ++at) {
    const H5Z_filter_t filter =
        checked(H5Pget_filter2(creation, at, nullptr, nullptr, nullptr, 0, nullptr, nullptr));
    if (H5Zfilter_avail(filter) > 0) continue;
    const std::string package = package_of_filter(filter);
    throw Failure{name + " is compressed with HDF5's filter " + std::to_string(filter) +
                      ", which is not installed",
                  (package.empty() ? "" : "install the package " + package + ", or ") +
                      "name its plug-in's folder in HDF5_PLUGIN_PATH."};
  }
  return count;
}

class Hdf5Reader final : public Reader {
 public:
  explicit Hdf5Reader(const File& request) {
    const Quiet quiet;
    const Id file = own(H5Fopen(request.path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
    const std::string name = dataset_name(file, request.dataset);
    dataset_ = own(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
    type = element_type(own(H5Dget_type(dataset_)), name);
    memory_type_ = hdf5_type(type);
    space_ = own(H5Dget_space(dataset_));
    if (H5Sget_simple_extent_type(space_) == H5S_NULL) throw Failure{name + " holds no array"};
    hsize_t extents[H5S_MAX_RANK] = {};
    hsize_t most[H5S_MAX_RANK] = {};
    const int rank = checked(H5Sget_simple_extent_dims(space_, extents, most));
    if (!std::equal(extents, extents + rank, most, std::less_equal())) {
      throw Failure{name + " is damaged: its shape exceeds its own largest shape"};
    }
    shape.assign(extents, extents + rank);
    const Id creation = own(H5Dget_create_plist(dataset_));
    check_size(type, shape, stored_bytes(dataset_, name, request));
    H5D_fill_time_t fill_time = H5D_FILL_TIME_NEVER;
    H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
    checked(H5Pget_fill_time(creation, &fill_time));
    checked(H5Pfill_value_defined(creation, &fill));
    may_skip_ = fill_time == H5D_FILL_TIME_NEVER || fill == H5D_FILL_VALUE_UNDEFINED;
    if (check_filters(creation, name) == 0 || rank == 0 || product(shape) == 0) return;
    const Id access = access_with_cache(creation);
    dataset_ = Id();  // or its cache would be shared
    dataset_ = own(H5Dopen2(file, name.c_str(), access));
  }

  // A run of elements is a few boxes: up to the start of a row, of a plane and so on, and back
  // down.
  void read(std::int64_t first, std::int64_t count, void* into) override {
    const Quiet quiet;
    const auto rank = static_cast<int>(shape.size());
    for (auto* to = static_cast<char*>(into); count > 0;) {
      hsize_t start[H5S_MAX_RANK] = {};
      hsize_t extents[H5S_MAX_RANK] = {};
      std::int64_t done = 0;
      for (int axis = 0; axis < rank; ++axis) {
        const std::int64_t inner = product(shape, axis + 1);
        const std::int64_t position = first / inner % shape[axis];
        std::int64_t length = done > 0 ? shape[axis] : 1;
        if (done == 0 && first % inner == 0 && count >= inner) {
          length = std::min(count / inner, shape[axis] - position);
          done = length * inner;
        }
        start[axis] = position;
        extents[axis] = length;
      }
      if (rank == 0) {
        done = 1;
      } else {
        checked(H5Sselect_hyperslab(space_, H5S_SELECT_SET, start, nullptr, extents, nullptr));
      }
      const Id box = own(H5Screate_simple(rank, extents, nullptr));
      if (may_skip_) std::fill_n(to, done * size_of(type), 0);
      checked(H5Dread(dataset_, memory_type_, box, space_, H5P_DEFAULT, to));
      first += done;
      count -= done;
      to += done * size_of(type);
    }
  }

 private:
  // The cache holds all the compressed chunks at one position of the first axis, if they fit.
  Id access_with_cache(hid_t creation) {
    constexpr std::int64_t most_cache_bytes = 1 << 28;
    constexpr std::int64_t most_slots = 1 << 20;
    hsize_t chunk[H5S_MAX_RANK] = {};
    checked(H5Pget_chunk(creation, H5S_MAX_RANK, chunk));
    double chunk_bytes = static_cast<double>(size_of(type));
    double chunks = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const auto extent = std::max<hsize_t>(chunk[axis], 1);
      const hsize_t along = (shape[axis] + extent - 1) / extent;
      chunk_bytes *= static_cast<double>(extent);
      if (axis > 0) chunks *= static_cast<double>(along);
    }
    granule = std::clamp<std::int64_t>(chunk[0], 1, shape[0]) * product(shape, 1);
    const double bytes =
        std::max(chunk_bytes, std::min<double>(chunks * chunk_bytes, most_cache_bytes));
    Id access = own(H5Pcreate(H5P_DATASET_ACCESS));
    const auto slots = static_cast<std::size_t>(std::min<double>(chunks * 64, most_slots)) + 1;
    checked(H5Pset_chunk_cache(access, slots, static_cast<std::size_t>(bytes), 0.0));
    return access;
  }

  Id dataset_;  // which keeps the file open
  Id memory_type_;
  Id space_;
  bool may_skip_ = false;  // whether HDF5 leaves memory as it is for what was never written
};

}  // namespace

std::unique_ptr<Reader> open_hdf5(const File& file) { return std::make_unique<Hdf5Reader>(file); }

}  // namespace perch::modules
