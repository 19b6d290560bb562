#pragma once
#include <map>
#include <span>
#include <string>
#include <vector>

#include "perch/view.hpp"

namespace perch::cli {

struct Assignment {
  std::string name;
  std::string value;
};

// Splits "NAME=VALUE", which was given to `flag`.
[[nodiscard]] Assignment parse_assignment(std::string_view flag, const std::string& text);

// Values by name; a name that comes twice is an error.
[[nodiscard]] std::map<std::string, std::string> parse_assignments(
    std::string_view flag, std::span<const std::string> texts);

// The items of "a,b" and "c".
[[nodiscard]] std::vector<std::string> split_lists(std::span<const std::string> lists);

// The values of --shape, by name.
[[nodiscard]] std::map<std::string, Dims> parse_shapes(std::span<const std::string> texts);

// The axis that --split names; empty if it leaves the choice open, as "none" does.
[[nodiscard]] std::string split_axis(const std::string& split);

}  // namespace perch::cli
