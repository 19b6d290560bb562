#include "runtime/ports/overlap.h"

#include <algorithm>
#include <cstdlib>

namespace perch {
namespace {

// The sums of `step * k`, with k in [0, most], over several terms: offsets that views can reach.
class Offsets {
 public:
  // Adds the axes of `view`, and returns the address of its lowest byte.
  std::int64_t add_axes(const View& view) {
    const auto element = static_cast<std::int64_t>(size_of(view.type));
    auto lowest = static_cast<std::int64_t>(reinterpret_cast<std::intptr_t>(view.data));
    if (view.strides.empty()) {
      add(element, view.size() - 1);
      return lowest;
    }
    for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
      const std::int64_t most = view.shape[axis] - 1;
      if (most == 0) continue;
      const std::int64_t step = view.strides[axis] * element;
      if (step < 0) lowest += step * most;
      add(std::abs(step), most);
    }
    return lowest;
  }

  // Keeps the terms in order of falling step.
  void add(std::int64_t step, std::int64_t most) {
    if (most == 0) return;
    reach_ += step * most;
    std::size_t at = count_++;
    for (; at > 0 && terms_[at - 1].step < step; --at) terms_[at] = terms_[at - 1];
    terms_[at] = {step, most};
  }

  [[nodiscard]] std::int64_t reach() const { return reach_; }
  [[nodiscard]] bool may_contain(std::int64_t offset) { return search(0, offset, reach_); }

  [[nodiscard]] bool nest() const {
    std::int64_t inner = reach_;
    return std::all_of(terms_.begin(), terms_.begin() + count_, [&](const Term& term) {
      inner -= term.step * term.most;
      return term.step > inner;
    });
  }

 private:
  struct Term {
    std::int64_t step;
    std::int64_t most;
  };

  bool search(std::size_t first, std::int64_t offset, std::int64_t reach) {
    if (offset < 0 || offset > reach) return false;
    if (offset == 0 || --patience_ < 0) return true;
    auto [step, most] = terms_[first];
    while (++first < count_ && terms_[first].step == step) most += terms_[first].most;
    reach -= step * most;
    const std::int64_t fewest = offset > reach ? (offset - reach + step - 1) / step : 0;
    for (std::int64_t k = std::min(most, offset / step); k >= fewest; --k) {
      if (search(first, offset - k * step, reach)) return true;
    }
    return false;
  }

  std::array<Term, 2 * max_rank + 1> terms_;
  std::size_t count_ = 0;
  std::int64_t reach_ = 0;
  int patience_ = 100'000;
};

}  // namespace

bool overlap(const View& a, const View& b) {
  if (a.memory != b.memory || a.size() == 0 || b.size() == 0) return false;
  // A byte of `a`, counted up from its lowest, is one of `b`, counted down from its highest.
  const auto a_extra = static_cast<std::int64_t>(size_of(a.type)) - 1;
  const auto b_extra = static_cast<std::int64_t>(size_of(b.type)) - 1;
  Offsets offsets;
  const std::int64_t b_lowest = offsets.add_axes(b);
  const std::int64_t b_highest = b_lowest + offsets.reach() + b_extra;
  const std::int64_t a_lowest = offsets.add_axes(a);
  offsets.add(1, a_extra + b_extra);
  return offsets.may_contain(b_highest - a_lowest);
}

bool coincide(const View& a, const View& b) {
  if (a.data != b.data || size_of(a.type) != size_of(b.type) || a.shape != b.shape) return false;
  if (a.is_dense() || b.is_dense()) return a.is_dense() && b.is_dense();
  for (std::size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

bool may_overlap_itself(const View& view) {
  if (view.is_dense()) return false;
  Offsets offsets;
  offsets.add_axes(view);
  return !offsets.nest();
}

}  // namespace perch
