#pragma once
#include <memory>
#include <string>
#include <vector>

#include "cli/input_files.h"
#include "io/output_file.h"

namespace perch::cli {

// The files that --out names. None is touched before `commit`.
class OutputFiles {
 public:
  // Checks each name, and that each file can be made. Besides an output, a name may be that of an
  // input, or of a column in an input's CSV file, which then passes through as text.
  OutputFiles(const Pipeline& pipeline, const std::vector<InputSource>& sources,
              std::span<const std::string> flags);

  [[nodiscard]] bool holds(const std::string& name) const;
  [[nodiscard]] bool uses_standard_output() const;

  void write(const Results& results, const std::vector<NamedArray>& inputs);
  void commit();

 private:
  struct Destination {
    FileSpec spec;
    std::vector<NamedArray> arrays;  // until `write`, only their names and any text
    std::unique_ptr<OutputFile> file;
  };

  std::vector<Destination> destinations_;
};

}  // namespace perch::cli
