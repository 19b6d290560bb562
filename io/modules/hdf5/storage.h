#pragma once
#include "io/modules/hdf5/handles.h"

namespace perch::modules {

// The bytes of the files that hold a dataset's elements, or a huge number if those are not known.
// Throws if a part is missing, for which HDF5 would fill in zeros.
[[nodiscard]] double stored_bytes(hid_t dataset, const std::string& name, const File& request);

}  // namespace perch::modules
