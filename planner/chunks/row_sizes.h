#pragma once
#include <optional>
#include <vector>

#include "planner/chunks/cut_graph.h"

namespace perch {

// How each size of a graph depends on the count of rows.
class RowSizes {
 public:
  RowSizes(const ExprPool& pool, const CutRequest& request);

  [[nodiscard]] bool counts_rows(ExprId size) const { return counts_rows_[size]; }
  // How fast a size that counts rows grows with them. Missing if its formula does not show that.
  [[nodiscard]] std::optional<Rate> rate(ExprId size) const { return rates_[size]; }

 private:
  [[nodiscard]] std::optional<Rate> derive_rate(const ExprNode& node) const;

  const ExprPool& pool_;
  std::vector<bool> counts_rows_;
  std::vector<std::optional<Rate>> rates_;
};

// The value of an i64 that follows from the shapes alone.
[[nodiscard]] std::optional<std::int64_t> known_size(const ExprNode& node);

}  // namespace perch
