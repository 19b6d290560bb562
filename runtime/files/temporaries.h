#pragma once
#include <atomic>
#include <string>

namespace perch::files {

// Lists a temporary file that has a name, as one that ranks share has, for as long as this lasts.
class NamedTemporary {
 public:
  explicit NamedTemporary(const std::string& path);
  NamedTemporary(const NamedTemporary&) = delete;
  NamedTemporary& operator=(const NamedTemporary&) = delete;
  ~NamedTemporary();

 private:
  std::atomic<const std::string*>* slot_;
};

// Removes the files that are listed. For the handler of a signal that ends the process.
void remove_temporaries() noexcept;

}  // namespace perch::files
