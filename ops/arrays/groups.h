#pragma once
#include "core/graph/op.h"

namespace perch::ops {

// Elements in groups, by an integer key from 0 to `count - 1`; those of other keys are skipped.
// Each result has one entry for each group, and no order of the elements changes a bit of it.
class Groups {
 public:
  Groups(const Expr& keys, std::int64_t count);

  // As an i32, which is out of range if the key is.
  [[nodiscard]] const Expr& keys() const { return keys_; }
  [[nodiscard]] Expr counts() const { return count_bins(keys_, count_); }
  // These take values that broadcast to the keys' shape. Floats add up to f64, and integers wrap in
  // 64 bits.
  [[nodiscard]] Expr sums(const Expr& x) const;
  // As `min` or `max` gives it. That of an empty group is the type's far end.
  [[nodiscard]] Expr extremes(const Expr& x, Statistic statistic) const;

 private:
  [[nodiscard]] Expr float_sums(const Expr& x) const;

  Expr keys_;
  std::int64_t count_;
};

// How often each key occurs, up to the largest and at least `least` of them. Unless that length is
// fixed, it is late, and its sample is the most that it can be. A key past that is an error, which
// begins with `complaint` and says to give the op `remedy`.
[[nodiscard]] Expr counts_to_largest(const Expr& keys, std::int64_t least,
                                     std::string_view complaint, std::string_view remedy);

}  // namespace perch::ops
