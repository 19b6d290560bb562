#pragma once
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "perch/error.hpp"
#include "perch/pipeline.hpp"

// A file is named as the command names it, with any columns and settings: "log.csv:volts",
// "frames.raw:type=u8:shape=-1x1920x3", or "-" for standard input or output. A file that is
// written is replaced whole, or left as it was.
namespace perch {

struct ReadArrayOptions {
  /// Converts the values, if each stays the same or is a float that is rounded to another.
  /// Without it they keep the file's type, which for CSV is f64.
  std::optional<Type> type{};
  /// Maps the whole range of an integer type to 0..1, in f32 unless `type` names another float.
  bool normalize = false;
  /// Without it, warnings are dropped.
  std::function<void(std::string_view)> on_warning{};
};

[[nodiscard]] PERCH_API Array read_array(const std::filesystem::path& file,
                                         const ReadArrayOptions& options = {});

struct WriteArrayOptions {
  std::function<void(std::string_view)> on_warning{};
};

/// Writes a host array of any strides. In a CSV file its name is "value".
PERCH_API void write_array(const std::filesystem::path& file, const View& array,
                           const WriteArrayOptions& options = {});

/// Writes host arrays with as many rows each, side by side in a CSV file, under their names.
PERCH_API void write_columns(const std::filesystem::path& file, NamedViews columns,
                             const WriteArrayOptions& options = {});

/// The file of an input or output. The name "a,b" puts several outputs in one CSV file.
struct NamedFile {
  std::string name;
  std::filesystem::path file;
};

struct Progress {
  std::optional<double> fraction;  ///< Of the work, from 0 to 1. Unknown until a pipe ends.
  std::int64_t bytes = 0;          ///< Of input so far, counted once for each pass over it.
};

/// The pipeline's own options give the device, `memory`, `ranks`, `on_warning` and `should_stop`.
/// Every callback comes on the calling thread. One that throws stops the run, and its exception is
/// passed on.
struct RunFilesOptions {
  /// The axis to cut into chunks, by its declared name or its number; else the first that works.
  std::string split{};
  /// Leaves out an output that has no file and is too large for memory, rather than refusing.
  bool skip_large_results = false;
  /// Called after each chunk, and once more before the files are replaced.
  std::function<void(const Progress&)> on_progress{};
  /// Makes a run of each position on the leading axis of this input, or of "a,b", in order. Each
  /// output gains that axis, and state goes from each frame to the next.
  std::string frames{};
};

/// Runs from files to files, a chunk at a time if they are large, and returns the outputs that have
/// no file. An input that has none here takes its bound host array, or else the pipeline's `file`.
/// Its state starts afresh, and the pipeline's own is left as it is.
/// With several ranks, all make the same call, and a failure is thrown on all.
PERCH_API Results run_files(const Pipeline& pipeline, const std::vector<NamedFile>& inputs,
                            const std::vector<NamedFile>& outputs = {},
                            const RunFilesOptions& options = {});

/// How one file of a batch went.
struct BatchItem {
  std::filesystem::path file;
  Results results;  ///< The outputs that have no file.
  std::optional<Error> error{};
};

/// `run_files` for each file that matches a pattern among the inputs, such as "shots/*.png". In the
/// other files' names, "{name}" stands for that file's, without its folder and extension. Missing
/// folders are made. `on_file` hears of each in order. One that fails does not stop the others, but
/// the call throws at its end.
PERCH_API void run_batch(const Pipeline& pipeline, const std::vector<NamedFile>& inputs,
                         const std::vector<NamedFile>& outputs,
                         const std::function<void(const BatchItem&)>& on_file = {},
                         const RunFilesOptions& options = {});

}  // namespace perch
