#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace perch {

// The files that a shell's pattern matches, in the order of their bytes. Folders that exist at the
// start of the pattern are taken as they are, whatever signs their names hold.
[[nodiscard]] std::vector<std::string> files_matching(const std::string& pattern);

// Compares runs of digits as numbers, so that "a9" comes before "a10".
[[nodiscard]] bool precedes_naturally(std::string_view first, std::string_view second);

// The files that a pattern matches, or all that a folder shows, in their natural order.
[[nodiscard]] std::vector<std::string> frame_files(const std::string& pattern);

}  // namespace perch
