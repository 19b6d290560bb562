#pragma once
#include <cstdint>
#include <cstdlib>
#include <string>

#include "perch/error.hpp"

namespace perch::fuzz {

// Each fuzz target defines this. It may refuse its input with an Error, and nothing else.
void exercise(const std::string& bytes);

}  // namespace perch::fuzz

// NOLINTNEXTLINE(misc-definitions-in-headers): one file of each program includes this.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    perch::fuzz::exercise({data, data + size});
  } catch (const perch::Error& error) {
    if (error.kind() != perch::Error::Kind::input) std::abort();
  }
  return 0;
}
