#include <unistd.h>

#include "io/modules/hdf5/handles.h"

namespace perch::modules {
namespace {

// Following a link would change another file, and not a temporary copy of it.
Id access_within_file(hid_t kind) {
  Id access = own(H5Pcreate(kind));
  const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                         void*) { return -1; };
  checked(H5Pset_elink_cb(access, refuse, nullptr));
  return access;
}

// Takes the name away from what has it. Returns that, if it is a dataset in this file.
Id unlink_old(hid_t file, const std::string& name) {
  const Id access = access_within_file(H5P_LINK_ACCESS);
  for (std::size_t end = 0; end != std::string::npos;) {
    end = name.find('/', end + 1);
    const std::string part = name.substr(0, end);
    if (checked(H5Lexists(file, part.c_str(), access)) == 0) break;
    Id object(H5Oopen(file, part.c_str(), access));
    const bool is_group = object >= 0 && H5Iget_type(object) == H5I_GROUP;
    if (end != std::string::npos) {
      if (is_group) continue;
      throw Failure{"cannot write " + name + ": " + part + " is not a group in this file"};
    }
    if (is_group) {
      throw Failure{name + " is a group, which a dataset would replace",
                    "name a dataset in it, or end the name in / for one named as the output is."};
    }
    checked(H5Ldelete(file, name.c_str(), access));
    return object;
  }
  return Id();
}

void copy_attributes(hid_t from, hid_t to) {
  const auto count_one = [](hid_t, const char*, const H5A_info_t*, void*) { return 0; };
  hsize_t count = 0;
  checked(H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_INC, &count, count_one, nullptr));
  for (hsize_t at = 0; at < count; ++at) {
    const Id old =
        own(H5Aopen_by_idx(from, ".", H5_INDEX_NAME, H5_ITER_INC, at, H5P_DEFAULT, H5P_DEFAULT));
    std::string name(checked(H5Aget_name(old, 0, nullptr)), '\0');
    checked(H5Aget_name(old, name.size() + 1, name.data()));
    // These tie the old dataset's axes to others, by references in both directions.
    if (name == "DIMENSION_LIST" || name == "REFERENCE_LIST") continue;
    const Id type = own(H5Aget_type(old));
    const Id space = own(H5Aget_space(old));
    std::vector<char> value(checked(H5Sget_simple_extent_npoints(space)) * H5Tget_size(type) + 1);
    checked(H5Aread(old, type, value.data()));
    const Id copy = own(H5Acreate2(to, name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
    checked(H5Awrite(copy, type, value.data()));
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, value.data());
  }
}

std::int64_t add_dataset(hid_t file, const std::string& name, Type type, const Shape& shape) {
  Id old = unlink_old(file, name);
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  const Id space = own(H5Screate_simple(static_cast<int>(shape.size()), extents.data(), nullptr));
  const Id stored = hdf5_type(type);
  const Id links = own(H5Pcreate(H5P_LINK_CREATE));
  checked(H5Pset_create_intermediate_group(links, 1));
  checked(H5Pset_char_encoding(links, H5T_CSET_UTF8));
  // With no times in it, the same run writes the same bytes.
  const Id creation = own(H5Pcreate(H5P_DATASET_CREATE));
  checked(H5Pset_obj_track_times(creation, false));
  Id dataset = own(H5Dcreate2(file, name.c_str(), stored, space, links, creation,
                              access_within_file(H5P_DATASET_ACCESS)));
  if (old >= 0) copy_attributes(old, dataset);
  old = Id();  // which frees its room for the new one
  if (product(shape) == 0) return 0;

  // Writing one element makes room for all.
  std::vector<hsize_t> last = extents;
  for (hsize_t& position : last) --position;
  if (!shape.empty()) checked(H5Sselect_elements(space, H5S_SELECT_SET, 1, last.data()));
  const std::uint64_t zero = 0;
  checked(H5Dwrite(dataset, stored, own(H5Screate(H5S_SCALAR)), space, H5P_DEFAULT, &zero));
  const std::int64_t offset = checked(static_cast<std::int64_t>(H5Dget_offset(dataset)));
  checked(H5Dclose(dataset.release()));
  return offset;
}

}  // namespace

// The file is empty, or a copy of the one that it will replace.
std::int64_t lay_out_hdf5(const File& request, Type type, const Shape& shape) {
  const Quiet quiet;
  const char* path = request.path.c_str();
  Id file = own(::lseek(request.descriptor, 0, SEEK_END) == 0
                    ? H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)
                    : H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT));
  const std::int64_t offset = add_dataset(file, request.dataset, type, shape);
  checked(H5Fclose(file.release()));
  return offset;
}

}  // namespace perch::modules
