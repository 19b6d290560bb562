#include "io/arrays/csv/reader.h"
#include "tests/fuzz/fuzz_target.h"

void perch::fuzz::exercise(const std::string& bytes) {
  // The length picks the options, so that any CSV file is a seed.
  constexpr Type types[] = {Type::f64, Type::f32, Type::f16, Type::u8, Type::i64};
  constexpr std::string_view specs[] = {"-",
                                        "-",
                                        "-:a",
                                        "-:#2,*a*",
                                        "-:decimal=comma:footer=1",
                                        "-:header=2:delimiter=space",
                                        "-:header=no:skip=1"};
  const FileSpec spec = parse_file_spec(specs[bytes.size() % std::size(specs)]);
  const ReadOptions options{types[bytes.size() % std::size(types)], false,
                            [](const std::string&) {}};
  InputFile file("fuzz.csv", bytes);
  const LabelledArray read = csv::read_numbers(file, spec, options);

  // A column that passes through as text must line up with the numbers.
  InputFile again("fuzz.csv", bytes);
  const std::string names[] = {"a"};
  for (const auto& [name, cells] : csv::read_text_columns(again, spec, names)) {
    if (std::ssize(cells) * std::ssize(read.labels) != read.values.size()) std::abort();
  }
}
