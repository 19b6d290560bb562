#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace perch {

// A file, a pipe or bytes in memory, read from start to end.
class InputFile {
 public:
  // "-" is standard input.
  explicit InputFile(std::string path);
  InputFile(std::string name, std::string bytes);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  // Bytes not yet read; unknown for a pipe.
  [[nodiscard]] std::optional<std::int64_t> remaining() const;
  // The next `bytes`, or fewer at the end, without consuming them.
  [[nodiscard]] std::string_view peek(std::size_t bytes);
  // These give fewer than `bytes` only at the end.
  [[nodiscard]] std::size_t read(void* destination, std::size_t bytes);
  [[nodiscard]] std::int64_t skip(std::int64_t bytes);
  [[nodiscard]] std::string read_rest();
  // Whether `remaining` is known, after reading ahead in a pipe by up to `bytes`.
  [[nodiscard]] bool ends_within(std::int64_t bytes);

  // The offset of the next byte, in a file that `read_at` can read. Threads may call that at once.
  [[nodiscard]] std::optional<std::int64_t> position() const;
  [[nodiscard]] std::size_t read_at(std::int64_t offset, void* destination,
                                    std::size_t bytes) const;

 private:
  std::size_t read_unbuffered(char* destination, std::size_t bytes);

  std::string path_;
  int descriptor_ = -1;
  std::optional<std::int64_t> unread_;  // beyond `ahead_`
  std::string ahead_;
};

// Still names the file after the working directory has changed.
[[nodiscard]] std::string absolute_path(const std::string& path);

}  // namespace perch
