#pragma once
#include <string>

namespace perch::cli {

// Removes the file if the process is interrupted or told to end. For the main thread.
void remove_on_signal(const std::string& path);

}  // namespace perch::cli
