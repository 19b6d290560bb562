#pragma once
#include <functional>
#include <optional>

#include "runtime/files/job.h"

namespace perch::files {

struct BatchItem {
  std::string file;
  Results results;
  std::optional<Error> error{};
};

// The same run for each file that a pattern in --in matches, with {name} in other files' names
// standing for that file's stem.
class Batch {
 public:
  // Nothing if no input is a pattern.
  [[nodiscard]] static std::optional<Batch> find(const Pipeline& pipeline,
                                                 const std::vector<InputSource>& sources,
                                                 const std::vector<NamedFile>& outputs);

  [[nodiscard]] std::int64_t size() const { return std::ssize(files_); }
  // The inputs' shapes for the first file that can be read, if one of the first few can.
  [[nodiscard]] std::optional<std::vector<Dims>> sample_shapes(const Pipeline& pipeline) const;
  // Runs this rank's files, and reports each in order. Throws at the end, on every rank, if any
  // failed.
  void run(const Pipeline& pipeline, JobSettings settings,
           const std::function<void(const BatchItem&)>& on_item) const;

 private:
  [[nodiscard]] std::vector<InputSource> sources_for(const std::string& file) const;
  [[nodiscard]] std::vector<NamedFile> outputs_for(const std::string& file) const;

  std::vector<InputSource> sources_;
  std::vector<NamedFile> outputs_;
  std::size_t pattern_ = 0;  // among the sources
  std::string settings_;     // what follows the pattern in its spec
  std::vector<std::string> files_;
  bool in_order_ = false;  // the files' results go to one pipe
};

}  // namespace perch::files
