#pragma once
#include <functional>
#include <optional>
#include <string>

#include "perch/view.hpp"

namespace perch {

struct ReadOptions {
  // The declared type. Without one a file keeps its own, and text or normalized values are f32.
  std::optional<Type> type;
  bool normalize = false;  // maps the whole range of an integer type to 0..1
  std::function<void(const std::string&)> warn;
  bool is_table = false;      // then the limit on entries applies
  bool is_for_image = false;  // whether an image is written from it, which keeps no colour profile
  bool keeps_digits = false;  // then text with no declared type is f64
  bool is_f32_by_default = false;  // whether `type` is only what a table with none was given
  bool is_key = false;             // then a column of text is read as it is with `key=yes`

  // Whether text becomes f32 though nobody asked for that.
  [[nodiscard]] bool rounds_unasked() const { return !type || is_f32_by_default; }
};

// Passes "path: message" to the callback, if there is one.
inline void warn_about(const ReadOptions& options, const std::string& path,
                       const std::string& message) {
  if (options.warn) options.warn(path + ": " + message);
}

// Refuses a table that is past the limit, before its entries are read.
void check_table_entries(const ReadOptions& options, const std::string& path, const Dims& shape);

}  // namespace perch
