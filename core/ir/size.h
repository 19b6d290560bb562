#pragma once
#include <cstdint>
#include <vector>

#include "core/ir/scalar/ids.h"
#include "perch/view.hpp"

namespace perch {

class ExprPool;

// An extent, stride or offset: either fixed by the pipeline, or a formula of a run's shapes, so
// that one plan serves many lengths. Code that branches on a size does so through `same`, `less`
// or `fix`, which record what they saw as a guard of the plan.
class Size {
 public:
  Size(std::int64_t fixed = 0) : sample_(fixed) {}
  Size(ExprPool& pool, ExprId id);

  [[nodiscard]] bool is_fixed() const { return pool_ == nullptr; }
  [[nodiscard]] bool is(std::int64_t fixed) const { return is_fixed() && sample_ == fixed; }
  // The value for the shapes being planned: for messages and estimates, never for results.
  [[nodiscard]] std::int64_t sample() const { return sample_; }
  [[nodiscard]] ExprPool* pool() const { return pool_; }
  // As a scalar i64 expression.
  [[nodiscard]] ExprId id(ExprPool& pool) const;
  // Whether the formulas are identical.
  bool operator==(const Size&) const = default;

 private:
  ExprPool* pool_ = nullptr;
  ExprId id_ = no_expr;
  std::int64_t sample_ = 0;
};

using Shape = std::vector<Size>;

Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator*(const Size& a, const Size& b);
Size operator/(const Size& a, const Size& b);  // rounds down; by 0 gives 0
// The groups of `size` that it takes to hold `items`.
Size groups_of(const Size& size, const Size& items);
Size minimum(const Size& a, const Size& b);
Size maximum(const Size& a, const Size& b);

// Whether the two are equal. Only "yes" is guarded, so "no" must lead to an error, or to code
// that is right for equal sizes too.
[[nodiscard]] bool same(const Size& a, const Size& b);
[[nodiscard]] bool same(const Shape& a, const Shape& b);
// Whether a < b. Either answer is guarded.
[[nodiscard]] bool less(const Size& a, const Size& b);
// The value, guarded: another value needs another plan.
std::int64_t fix(const Size& size);
// Whether a choice made for speed may put a guard on `size`. It may not if only the run will tell
// the size, or if the plan cannot be made again; the choice must then be right for every value.
[[nodiscard]] bool may_specialize(const Size& size);

// The size in bytes of an array with fewer elements than this fits an i64, whatever its type.
inline constexpr std::int64_t too_many_elements = std::int64_t{1} << 60;
// Throws unless `shape` has fewer, guarded. Call it on any shape that may outgrow its sources.
void require_countable(const Shape& shape);

[[nodiscard]] Size element_count(const Shape& shape);
[[nodiscard]] Shape dense_strides(const Shape& shape);
[[nodiscard]] Dims sample_of(const Shape& shape);
[[nodiscard]] Shape fixed_shape(const Dims& dims);

// NumPy's broadcasting. Throws if the shapes do not fit, or make too many elements.
[[nodiscard]] Shape broadcast_shapes(const Shape& a, const Shape& b);
// Whether an axis of extent `own` repeats its one element to reach the broadcast extent `full`.
[[nodiscard]] inline bool is_stretched(const Size& own, const Size& full) {
  return own.is(1) || own.sample() != full.sample();
}

}  // namespace perch
