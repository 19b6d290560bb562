#pragma once
#include <deque>

#include "core/ir/expr.h"
#include "perch/array.hpp"

namespace perch::streaming {

// Merges what chunks or ranks give towards one expression: see `chunk_partial`. The order of the
// calls fixes the bits of the result.
class Merger {
 public:
  Merger(const ExprPool& pool, ExprId merged);

  // Takes a dense host array.
  void add(const View& partial);
  // What was added so far, as one chunk would give it. Missing if nothing was.
  [[nodiscard]] const Array& partial() const { return partial_; }
  [[nodiscard]] Array result() const;
  // Of a `compress`, whose partials are joined rather than combined.
  [[nodiscard]] std::size_t bytes_collected() const { return collected_.size(); }

 private:
  [[nodiscard]] bool merges_results() const;

  Reduction reduction_;  // a sum, for bin counts
  HostCombiner combiner_{};
  Type type_;
  Dims shape_;
  bool collects_;
  Array partial_;
  std::deque<std::byte> collected_;
};

// For a `Carry` with that combiner. Both are dense host arrays.
void add_totals(const std::optional<Combiner>& combiner, const View& totals, const View& gains);

}  // namespace perch::streaming
