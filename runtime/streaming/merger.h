#pragma once
#include <deque>
#include <span>
#include <vector>

#include "core/ir/expr.h"
#include "perch/array.hpp"

namespace perch::streaming {

// Merges the parts that chunks give for one reduction: see `parts_of`. The order of the calls
// fixes the bits of the result.
class Merger {
 public:
  explicit Merger(const ExprNode& node);

  // One dense host array for each part.
  void add(std::span<const View> parts);
  // What was added so far, as the parts of one chunk. Empty if nothing was.
  [[nodiscard]] const std::vector<Array>& parts() const { return parts_; }
  [[nodiscard]] Array result() const;
  // Of the parts of a `compress`, which are joined rather than combined.
  [[nodiscard]] std::size_t bytes_collected() const { return collected_.size(); }

 private:
  void add_moments(std::span<const View> parts, std::int64_t size);
  void add_positions(std::span<const View> parts, std::int64_t size);

  Statistic statistic_;
  std::int32_t ddof_;
  Type type_;
  bool collects_;
  std::vector<Array> parts_;
  std::deque<std::byte> collected_;
};

// total[i] = prim(total[i], part[i]), for dense host arrays of one type.
void combine(Prim prim, const View& total, const View& part);

}  // namespace perch::streaming
