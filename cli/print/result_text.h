#pragma once
#include <string>

#include "perch/results.hpp"

namespace perch::cli {

// For a person: "average = 0.5". The middle of a long array is left out, as NumPy does.
[[nodiscard]] std::string results_text(const Results& results);

// One object with every element, in nested lists. JSON has no numbers for NaN and the infinities,
// so those are the strings "NaN", "Infinity" and "-Infinity".
[[nodiscard]] std::string results_json(const Results& results);

// One line, with the keys "file" and "results".
[[nodiscard]] std::string batch_item_json(const std::string& file, const Results& results);

}  // namespace perch::cli
