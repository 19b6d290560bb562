#pragma once
#include <string>

namespace perch {

// Throws an input error that begins with the file's name.
[[noreturn]] void fail_in(const std::string& path, std::string message, std::string help = {});

// Throws "cannot <action>: <cause>" for the current errno. A wrong path is the input's fault; a
// full or broken disk is the machine's.
[[noreturn]] void fail_errno(const std::string& path, const std::string& action);

}  // namespace perch
