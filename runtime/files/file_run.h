#pragma once
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/system/stop.h"
#include "perch/files.hpp"
#include "runtime/files/callback_queue.h"
#include "runtime/files/job.h"

namespace perch::files {

// What `run_files` and `run_batch` share: the user's callbacks, and the choice of a device.
class FileRun {
 public:
  // Every rank makes one.
  FileRun(const Pipeline& pipeline, const RunFilesOptions& options);

  // A pipeline with the same values for so many `runs`. The device "auto" leaves light work on the
  // CPU, and it alone asks for `shapes`, which may be unknown. The ranks on one machine get a GPU
  // each, or a share of its cores.
  [[nodiscard]] Pipeline pipeline_for(
      std::int64_t runs, const std::function<std::optional<std::vector<Dims>>()>& shapes);
  // From `find_inputs`, each with a file or a bound array.
  [[nodiscard]] std::vector<InputSource> sources_for(std::span<const NamedFile> inputs);
  // Checks and warns once for the run, rather than for each file and rank.
  void check_outputs(const std::vector<InputSource>& sources, std::span<const NamedFile> outputs);

  // Threads may call these at once.
  void warn(std::string_view message);
  // `bytes` more have been read. Without a fraction, the last one stands.
  void advance(std::optional<double> fraction, std::int64_t bytes);

  CallbackQueue callbacks;
  JobSettings settings;

 private:
  const Pipeline& pipeline_;
  const RunFilesOptions& options_;
  StopScope stoppable_;
  int local_rank_ = 0;  // among the ranks on this machine
  int local_count_ = 1;
  Progress progress_;
};

}  // namespace perch::files
