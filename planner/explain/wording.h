#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "planner/plan/names.h"

// The phrases that every rendering of a plan shares.
namespace perch::explain {

// "f32", or "u8[1080, 1920, 3]" for the shapes that were planned.
[[nodiscard]] std::string type_text(const Plan& plan, const Buffer& buffer);

// "1,000,003".
[[nodiscard]] std::string count_text(std::int64_t count);

// "2.41 us", "1.3 ms".
[[nodiscard]] std::string time_text(double microseconds);

// Whether a place that lost is within 1% of the `chosen` time, which no prediction can tell apart.
[[nodiscard]] bool is_tie(const Rejection& rejection, double chosen);
// Makes that the reason of each such place.
void call_ties(std::vector<Rejection>& rejected, double chosen);

// "costs measured on NVIDIA H100".
[[nodiscard]] std::string costs_text(const Target& target);

// `text` with its control characters escaped, so that it stays on its line.
[[nodiscard]] std::string printable(std::string_view text);

}  // namespace perch::explain
