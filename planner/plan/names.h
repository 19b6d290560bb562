#pragma once
#include <string_view>

#include "planner/plan/plan.h"

namespace perch {

[[nodiscard]] std::string_view name_of(Pattern pattern);
[[nodiscard]] std::string_view name_of(Kernel::Form form);
[[nodiscard]] std::string_view name_of(Algorithm::Kind kind);
[[nodiscard]] std::string_view name_of(SizeClass size_class);
[[nodiscard]] std::string_view name_of(Buffer::Origin origin);
[[nodiscard]] std::string_view name_of(Schedule schedule);
[[nodiscard]] std::string_view name_of(GridSize size);
[[nodiscard]] std::string_view name_of(Intermediate::Place place);
[[nodiscard]] std::string_view name_of(Field::Kind kind);

}  // namespace perch
