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
  constexpr std::string_view names[] = {"scan", "sort", "select", "compress", "top", "callback"};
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

std::string_view name_of(Schedule schedule) {
  constexpr std::string_view names[] = {"flat", "rows", "window", "transposing", "march"};
  return names[static_cast<std::size_t>(schedule)];
}

std::string_view name_of(GridSize size) {
  constexpr std::string_view names[] = {
      "tasks",      "length",       "row_blocks", "splits",     "segment",     "first_row",
      "end_row",    "first_column", "end_column", "strip_rows", "strips",      "warps_across",
      "plane_edge", "cap_tasks",    "side_tasks", "tiles_down", "tiles_across"};
  return names[static_cast<std::size_t>(size)];
}

std::string_view name_of(Intermediate::Place place) {
  constexpr std::string_view names[] = {"computed again", "registers", "memory"};
  return names[static_cast<std::size_t>(place)];
}

std::string_view name_of(Field::Kind kind) {
  constexpr std::string_view names[] = {"pointer", "size", "scratch"};
  return names[static_cast<std::size_t>(kind)];
}

}  // namespace perch
