#pragma once
#include <cstdlib>
#include <vector>

#include "backends/cpu/run/binding.h"

namespace perch::cpu {

// One thread's transposed copies of a tile: a panel for each crosswise access.
class Panels {
 public:
  Panels(const Kernel& kernel, const Binding& binding, const LoopSet& loops)
      : kernel_(kernel), binding_(binding), loops_(loops), panels_(kernel.accesses.size()) {}

  void fill(const Tile& tile);
  void clear() { tile_ = {}; }

  // Whether a block may span rows of that tile.
  [[nodiscard]] bool is_dense() const {
    return tile_.columns == pitch_ && pitch_ == binding_.tiling.width;
  }
  // Where an access's element of that tile is, or null if the access has no panel.
  [[nodiscard]] const std::byte* find(std::size_t access, std::int64_t element,
                                      std::int64_t bytes) const {
    if (tile_.rows == 0 || binding_.tiling.row_steps[access] == 0) return nullptr;
    const auto [row, column] = std::div(element - tile_.first, binding_.tiling.width);
    return panels_[access].data() + (row * pitch_ + column) * bytes;
  }

 private:
  const Kernel& kernel_;
  const Binding& binding_;
  const LoopSet& loops_;
  std::vector<Memory> panels_;
  Tile tile_;
  std::int64_t pitch_ = 0;  // in elements
};

}  // namespace perch::cpu
