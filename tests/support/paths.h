#pragma once
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>

namespace perch::test {

// The checkout. PERCH_ROOT names it for tests that were built elsewhere.
inline std::filesystem::path root() {
  const char* moved = std::getenv("PERCH_ROOT");
  return moved != nullptr ? moved : PERCH_SOURCE_DIR;
}

// Public data sets, which are not part of the repository. PERCH_DATA_DIR moves them.
inline std::filesystem::path data() {
  const char* moved = std::getenv("PERCH_DATA_DIR");
  return moved != nullptr ? moved : root() / "../shared/data";
}

}  // namespace perch::test

#define PERCH_NEEDS_DATA()                           \
  if (!std::filesystem::exists(perch::test::data())) \
  GTEST_SKIP() << "no public data at " << perch::test::data()
