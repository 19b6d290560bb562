#include "io/arrays/formats/cube.h"
#include "tests/fuzz/fuzz_target.h"

void perch::fuzz::exercise(const std::string& bytes) {
  InputFile file("fuzz.cube", bytes);
  const TableData table = read_cube(file, {});
  try {
    check_cube_array(file.path(), "table", table.values);
  } catch (const Error&) {
    std::abort();  // whatever is read can be written
  }
}
