#pragma once
#include <string>
#include <vector>

namespace perch::measure {

// A question about one value, in the user's words. Only `value` is needed.
struct PlaceRequest {
  std::string value;  // "f32" or "u8[256]"
  std::string read;
  std::string changes;
  std::string length;
  std::vector<std::string> archs;
};

struct PlaceReport {
  std::string text;
  std::string json;
};

// Where the value belongs on each architecture, why, and how to declare it there.
[[nodiscard]] PlaceReport place_report(const PlaceRequest& request);

}  // namespace perch::measure
