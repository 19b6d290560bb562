#pragma once
#include <atomic>
#include <string>

namespace perch {

// The name of a temporary file. It is removed when this ends, or by `remove_temporary_names`.
class TemporaryName {
 public:
  explicit TemporaryName(std::string path);
  TemporaryName(const TemporaryName&) = delete;
  TemporaryName& operator=(const TemporaryName&) = delete;
  ~TemporaryName();

  [[nodiscard]] const std::string& path() const { return *path_; }

 private:
  const std::string* path_;
  std::atomic<const std::string*>* slot_;
};

// For the handler of a signal that ends the process.
void remove_temporary_names() noexcept;

}  // namespace perch
