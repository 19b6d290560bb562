#pragma once
#include <string>

#include "perch/error.hpp"

namespace perch::test {

// The whole diagnostic that `action` throws.
template <class Action>
std::string error_of(Action&& action) {
  try {
    static_cast<void>(action());
  } catch (const Error& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace perch::test
