#pragma once
#include <cstdint>
#include <optional>
#include <string_view>

namespace perch {

enum class Placement : std::uint8_t { host, literal, args, constant, shared, global };

// How often a value is given anew.
enum class Changes : std::uint8_t { never, rarely, often };

[[nodiscard]] std::string_view name_of(Placement placement);
[[nodiscard]] std::string_view name_of(Changes changes);

// These take any letter case, and throw an error with the nearest valid name.
[[nodiscard]] Placement parse_placement(std::string_view name);
[[nodiscard]] Changes parse_changes(std::string_view name);

}  // namespace perch
