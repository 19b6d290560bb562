#include "planner/plan/names.h"

namespace perch {

std::string_view name_of(Pattern pattern) {
  constexpr std::string_view names[] = {"uniform", "swept", "warp-uniform", "sequential",
                                        "divergent"};
  return names[static_cast<std::size_t>(pattern)];
}

std::string_view name_of(Kernel::Form form) {
  constexpr std::string_view names[] = {"flat", "rows", "columns"};
  return names[static_cast<std::size_t>(form)];
}

std::string_view name_of(Algorithm::Kind kind) {
  constexpr std::string_view names[] = {"scan", "sort", "compress"};
  return names[static_cast<std::size_t>(kind)];
}

std::string_view name_of(SizeClass size_class) {
  constexpr std::string_view names[] = {"small", "medium", "large"};
  return names[static_cast<std::size_t>(size_class)];
}

std::string_view name_of(Buffer::Origin origin) {
  constexpr std::string_view names[] = {"input", "output", "parameter", "host", "device"};
  return names[static_cast<std::size_t>(origin)];
}

std::string_view name_of(Schedule schedule) { return schedule == Schedule::flat ? "flat" : "rows"; }

std::string_view name_of(Field::Kind kind) {
  constexpr std::string_view names[] = {"pointer", "size", "scratch"};
  return names[static_cast<std::size_t>(kind)];
}

}  // namespace perch
