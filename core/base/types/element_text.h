#pragma once
#include <string>

#include "perch/view.hpp"

namespace perch {

// Appends the shortest text that reads back as one element of a dense host array: "0.1" for that
// f32, "nan", "-inf"; a bool is "0" or "1".
void append_element(std::string& text, const View& array, std::int64_t index);

}  // namespace perch
