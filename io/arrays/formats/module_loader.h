#pragma once
#include <functional>
#include <string>

#include "io/arrays/file_spec.h"
#include "io/modules/module.h"

namespace perch {

// Calls `use` with the format's module, which the first call loads. What that throws becomes an
// error about `path`. A library that is not safe for threads is held to one at a time, so `use`
// must not call the user's code.
void use_module(FileFormat format, const std::string& path,
                const std::function<void(const modules::Module&)>& use);

// What a module needs to know of the file that `spec` names.
[[nodiscard]] modules::File module_file(const FileSpec& spec, int descriptor);

}  // namespace perch
