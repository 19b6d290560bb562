#pragma once
#include <algorithm>
#include <functional>
#include <string>
#include <string_view>

#include "core/base/source.h"
#include "core/base/text.h"
#include "perch/options.hpp"
#include "perch/perch.h"

namespace perch::c {

// Throws for a setting that it does not know.
[[nodiscard]] Options options_from(const perch_options* given);

[[nodiscard]] std::function<void(std::string_view)> warning_callback(const perch_options& given);

// Passes each "key=value" of a list that ends with null to `apply`. If that returns false, the
// error says that there are only the `known` ones.
void apply_settings(const char* const* settings, std::string_view known,
                    const std::function<bool(const std::string&, const std::string&)>& apply);

// False unless `value` is "true" or "false".
[[nodiscard]] bool read_switch(const std::string& value, bool& result);

// A later version may give these words a meaning only if every program has left them zero.
template <class Word, std::size_t count>
void require_unused(const Word (&reserved)[count], std::string_view owner) {
  if (std::all_of(reserved, reserved + count, [](Word word) { return word == Word{}; })) return;
  fail(fmt::format("the reserved members of {} are not zero", owner),
       "set the whole struct to zero before filling it in.");
}

}  // namespace perch::c
