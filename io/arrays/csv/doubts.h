#pragma once
#include <functional>
#include <string_view>

#include "core/base/types.h"
#include "io/arrays/csv/layout.h"

// Signs that a file means something other than what is read from it.
namespace perch::csv {

// Whether the row is labelled as spreadsheets label a total.
[[nodiscard]] bool is_labelled_total(const Row& row);
// Whether a label outside the columns of numbers says total, subtotal, average or the like.
[[nodiscard]] bool is_labelled_summary(const Row& row, const Layout& layout);

// Visits each of the comments in `lines` that could be a row of data, such as "#3,1.5".
void for_each_hidden_row(std::string_view lines, const Layout& layout,
                         const std::function<void(std::string_view)>& visit);

// Whether `cell` is an integer, such as a timestamp, that the float `value` misses.
[[nodiscard]] bool is_rounded_integer(std::string_view cell, Word value, Type type);

// Tells "12.500" beside "999", which no program writes as decimals, from "12.500" beside "999.000"
// and "12.5" beside "999".
class ThousandsEvidence {
 public:
  void see(std::string_view cell);
  [[nodiscard]] bool is_strong() const { return has_bare_ && has_padded_; }

 private:
  bool has_bare_ = false;
  bool has_padded_ = false;
};

}  // namespace perch::csv
