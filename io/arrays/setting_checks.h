#pragma once
#include "io/arrays/file_spec.h"

namespace perch {

// Refuses a setting that `format` would ignore if heeding it would change the data, and otherwise
// warns of it.
void check_settings_to_read(const FileSpec& spec, FileFormat format, const ReadOptions& options);
// The same for a spec whose format is settled. `warn` may be empty.
void check_settings_to_write(const FileSpec& spec,
                             const std::function<void(const std::string&)>& warn);

}  // namespace perch
