#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace perch::cuda {

// Compiled code on disk, one checksummed file an entry. Any number of processes may share it.
class DiskCache {
 public:
  struct Usage {
    std::int64_t entries = 0;
    std::int64_t bytes = 0;
  };

  static constexpr Usage default_limit{.entries = 4096, .bytes = 256 << 20};

  // PERCH_CACHE_DIR, or else `perch` in the user's cache directory; empty if there is neither.
  [[nodiscard]] static std::string default_directory();

  explicit DiskCache(std::string directory = default_directory(), Usage limit = default_limit);

  [[nodiscard]] const std::string& directory() const { return directory_; }
  [[nodiscard]] Usage limit() const { return limit_; }
  [[nodiscard]] Usage usage() const;

  // Nothing if the entry is missing or damaged, or if another user could have written it.
  [[nodiscard]] std::optional<std::string> read(std::string_view key) const;
  // Adds an entry in one step, and drops those longest unused to stay within the limit. Throws if
  // the directory cannot be written.
  void write(std::string_view key, std::string_view value) const;
  // Removes every entry and no other file. Returns what it removed.
  Usage clear() const;

 private:
  [[nodiscard]] std::string path_of(std::string_view key) const;
  void evict() const;

  std::string directory_;
  Usage limit_;
};

// Joins strings of any bytes into one, and takes the first back off.
void append_part(std::string& whole, std::string_view part);
[[nodiscard]] std::string_view take_part(std::string_view& whole);

}  // namespace perch::cuda
