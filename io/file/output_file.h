#pragma once
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/system/temporary_name.h"

namespace perch {

// Writes a file so that its name never holds a part of it: the bytes go to a temporary file, and
// `commit` renames that. Without a commit, the old file stays. A device, a pipe or "-" (standard
// output) cannot be replaced, and is written directly.
class OutputFile {
 public:
  // Fails at once if the file cannot be made.
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::string& path() const { return path_; }
  // The absolute path that a commit replaces, with links followed; empty if written directly.
  [[nodiscard]] const std::string& target() const { return target_; }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  // Begins with a copy of the file that a commit replaces, if there is one. Only the first call
  // does.
  void start_from_old();
  void write(std::string_view bytes);
  // For a file with a `target`. Threads may call it at once.
  void write_at(std::size_t offset, std::string_view bytes);
  // Lets other processes write parts: they pass the name that this returns to `join`, and `close`
  // their files before this one is committed. Any of them that gives up removes the whole.
  [[nodiscard]] std::string share();
  void join(std::string temporary);
  void close();

  void commit();
  // Does all that a full disk can stop, for every file, before it replaces the first.
  static void commit(std::span<OutputFile* const> files);

 private:
  void create_temporary();

  std::string path_;
  std::string target_;
  std::optional<TemporaryName> temporary_;  // none while the file has no name
  int descriptor_ = -1;
  bool has_started_ = false;
};

[[nodiscard]] bool is_standard_output(std::string_view path);

// Whether `path` is a device or a pipe, rather than a file to replace.
[[nodiscard]] bool is_device_or_pipe(const std::string& path);

// The absolute path with no link, "." or "..". Unlike `weakly_canonical`, it follows a link to what
// does not exist yet.
[[nodiscard]] std::filesystem::path without_links(const std::filesystem::path& path);

}  // namespace perch
