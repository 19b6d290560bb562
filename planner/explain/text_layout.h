#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace perch::explain {

// `text` after `lead`, broken at spaces into lines that fit a terminal and start under its first.
[[nodiscard]] std::string paragraph(std::string_view lead, std::string_view text);

// Lines whose cells stand in columns, each ending with a newline.
using Row = std::vector<std::string>;
[[nodiscard]] std::vector<std::string> aligned(const std::vector<Row>& rows);

}  // namespace perch::explain
