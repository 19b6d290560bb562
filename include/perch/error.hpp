#pragma once
#include <stdexcept>
#include <string>

#include "perch/export.hpp"

namespace perch {

/// Every failure that Perch reports. `what()` is the whole diagnostic, ready to print.
class PERCH_API Error : public std::runtime_error {
 public:
  enum class Kind {
    input,    ///< The pipeline, an array or an option is wrong.
    machine,  ///< The device, the compiler, memory or the disk failed.
    stopped,  ///< `Options::should_stop` ended the run.
  };

  /// Where the fault is. Lines and columns count from 1, and are 0 when unknown.
  struct Place {
    std::string file;
    int line = 0;
    int column = 0;
    int length = 0;    ///< Characters to underline.
    std::string text;  ///< The line itself.
  };

  Error(Kind kind, std::string message, std::string help = {});
  Error(Kind kind, Place place, std::string message, std::string help = {});

  [[nodiscard]] Kind kind() const noexcept { return kind_; }
  [[nodiscard]] const Place& place() const noexcept { return place_; }
  [[nodiscard]] const std::string& message() const noexcept { return message_; }
  [[nodiscard]] const std::string& help() const noexcept { return help_; }

 private:
  Kind kind_;
  Place place_;
  std::string message_;
  std::string help_;
};

}  // namespace perch
