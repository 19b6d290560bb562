#pragma once
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "runtime/files/input_files.h"

namespace perch::files {

// The same for every name of one file, even of one that does not exist yet.
struct FileIdentity {
  std::uint64_t device = 0;  // of the file, or of the last folder on its path that exists
  std::uint64_t inode = 0;
  std::string rest;  // the path from that folder on

  bool operator==(const FileIdentity&) const = default;
};

// What the jobs of a run read and write, so that a run that would lose data is refused first.
class FileUses {
 public:
  // `batch_file` is empty for the only job of a run.
  void add_job(const std::string& batch_file, std::span<const InputSource> sources,
               std::span<const NamedFile> outputs);
  // The pipeline's own files and those of its tables, which no job may then write.
  void add_pipeline(const Graph& graph);

  // Throws if a file would be written twice, or written by one job and read by another, or if a
  // pipe would be read twice. A job may replace its own input.
  void check();
  // After `check`: whether several jobs write to one pipe or device, and so must take turns.
  [[nodiscard]] bool jobs_share_a_stream() const { return jobs_share_a_stream_; }

 private:
  enum class Access : std::uint8_t { read, read_once, replace, append };

  struct Use {
    FileIdentity identity;
    bool two_way = false;  // a terminal or socket, whose input is not what is written to it
    Access access = Access::read;
    std::string path;
    std::string batch_file;
    std::string role;         // as in `the input "x"`
    bool is_dataset = false;  // one of an HDF5 file, which can take several

    [[nodiscard]] bool writes() const {
      return access == Access::replace || access == Access::append;
    }
    [[nodiscard]] std::string text() const;
  };

  void add(const std::string& path, bool writes, const std::string& batch_file, std::string role,
           bool is_dataset = false);
  void add_frames(const std::string& pattern, const std::string& role);
  void check_file(std::span<const Use> uses);

  std::vector<Use> uses_;
  std::set<std::string> stacks_;  // the patterns whose frames have been added
  bool jobs_share_a_stream_ = false;
};

// Whether two paths to write lead to one file or pipe. Nothing clashes in /dev/null.
[[nodiscard]] bool is_same_destination(const std::string& first, const std::string& second);

// Whether an output goes where the process's standard output does, under any name.
[[nodiscard]] bool takes_standard_output(std::span<const NamedFile> outputs);

}  // namespace perch::files
