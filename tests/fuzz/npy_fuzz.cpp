#include "io/arrays/conversion.h"
#include "io/arrays/formats/npy.h"
#include "tests/fuzz/fuzz_target.h"

void perch::fuzz::exercise(const std::string& bytes) {
  constexpr std::size_t types = static_cast<std::size_t>(Type::f64) + 1;
  const ReadOptions options{static_cast<Type>(bytes.size() % types), bytes.size() % 5 == 0};
  InputFile file("fuzz.npy", bytes);
  const Array stored = read_npy(file, options);
  if (to_declared_type(stored, options, file.path()).shape() != stored.shape()) std::abort();
}
