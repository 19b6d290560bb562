#pragma once
#include <string_view>

namespace perch {

// How a name may have been mistyped, from the surest explanation to none.
enum class Slip { spelling, swapped_letters, one_letter, none };

// Whether the fingers could have made `typed` of `meant`. A letter added at an end, or another
// digit, makes a name of its own (sin and sinc, sm_80 and sm_90), and is no slip.
[[nodiscard]] Slip slip_between(std::string_view typed, std::string_view meant);

}  // namespace perch
