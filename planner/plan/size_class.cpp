#include "planner/plan/size_class.h"

namespace perch {

SizeClass size_class_of(std::int64_t elements) {
  constexpr std::int64_t first_medium = std::int64_t{1} << 18;
  constexpr std::int64_t first_large = std::int64_t{1} << 23;
  if (elements < first_medium) return SizeClass::small;
  return elements < first_large ? SizeClass::medium : SizeClass::large;
}

double typical_length(SizeClass size_class) {
  constexpr double lengths[] = {1 << 15, 1 << 21, 1 << 26};
  return lengths[static_cast<std::size_t>(size_class)];
}

}  // namespace perch
