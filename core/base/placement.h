#pragma once
#include <cstdint>
#include <optional>
#include <string_view>

namespace perch {

enum class Placement : std::uint8_t { host, literal, args, constant, shared, global };

// Whether a value in that place reaches a kernel as data.
constexpr bool travels(std::optional<Placement> place) {
  return place && place != Placement::host && place != Placement::literal;
}
// Whether it travels in the packed bytes that the host fills for each launch.
constexpr bool is_packed(std::optional<Placement> place) {
  return place == Placement::args || place == Placement::constant;
}
// Whether it has an array in device memory, from which shared memory is filled too.
constexpr bool is_in_memory(std::optional<Placement> place) {
  return place == Placement::shared || place == Placement::global;
}

// How often a value is given anew, in rising order.
enum class Changes : std::uint8_t { never, rarely, often };

[[nodiscard]] std::string_view name_of(Placement placement);
[[nodiscard]] std::string_view name_of(Changes changes);

// These take any letter case, and throw an error with the nearest valid name.
[[nodiscard]] Placement parse_placement(std::string_view name);
[[nodiscard]] Changes parse_changes(std::string_view name);

}  // namespace perch
