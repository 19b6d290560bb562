#pragma once
#include <functional>
#include <string>
#include <vector>

#include "core/base/source.h"
#include "io/arrays/file_spec.h"

// An error offers a setting only once the file has been read with it.
namespace perch::csv {

struct Advice {
  std::string condition;  // "if it is a title"
  std::string settings;   // ":skip=1"
};

// An error, and the settings that might get past it.
struct Refusal : Error {
  Refusal(Place place, std::string message, std::vector<Advice> untried, std::string help = {})
      : Error(Kind::input, std::move(place), std::move(message), std::move(help)),
        advice(std::move(untried)) {}

  std::vector<Advice> advice;
};

[[nodiscard]] std::vector<Advice> decimal_advice();

// Throws the error, with the part of its advice under which `read` finds rows.
[[noreturn]] void fail_with_advice(const Refusal& refusal, const FileSpec& spec,
                                   const std::function<bool(const FileSpec&)>& read);

}  // namespace perch::csv
