#pragma once
#include <algorithm>
#include <string_view>

#include "core/base/source.h"
#include "core/base/text.h"
#include "perch/options.hpp"
#include "perch/perch.h"

namespace perch::c {

// Throws for a setting that it does not know.
[[nodiscard]] Options options_from(const perch_options* given);

// A later version may give these words a meaning only if every program has left them zero.
template <class Word, std::size_t count>
void require_unused(const Word (&reserved)[count], std::string_view owner) {
  if (std::all_of(reserved, reserved + count, [](Word word) { return word == Word{}; })) return;
  fail(cat("the reserved members of ", owner, " are not zero"),
       "set the whole struct to zero before filling it in.");
}

}  // namespace perch::c
