#pragma once
#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/expr_pool.h"
#include "core/ir/scalar/combiner.h"

namespace perch {

// A typed array expression: what op bodies are written in. The functions here promote and
// broadcast as NumPy 2 does, and throw Error, without a place, for a wrong type or shape.
class Expr {
 public:
  Expr() = default;
  Expr(ExprPool& pool, ExprId id, bool untyped = false)
      : pool_(&pool), id_(id), untyped_(untyped) {}

  explicit operator bool() const { return pool_ != nullptr; }
  [[nodiscard]] ExprPool& pool() const { return *pool_; }
  [[nodiscard]] ExprId id() const { return id_; }
  [[nodiscard]] const ExprNode& node() const { return (*pool_)[id_]; }
  [[nodiscard]] Type type() const { return node().type; }
  [[nodiscard]] const Shape& shape() const { return node().shape; }
  [[nodiscard]] std::size_t rank() const { return shape().size(); }
  // Like a Python number: an i64, f64 or bool that takes the type of what it meets.
  [[nodiscard]] bool untyped() const { return untyped_; }
  // Whether it is free of input data.
  [[nodiscard]] bool is_uniform() const { return node().variation <= Variation::uniform; }

 private:
  ExprPool* pool_ = nullptr;
  ExprId id_ = no_expr;
  bool untyped_ = false;
};

// An operand: an expression, or a number or size that becomes an untyped one.
class Arg {
 public:
  Arg(const Expr& expr) : expr_(expr) {}
  Arg(const Size& size) : size_(size) {}
  Arg(double number) : real_(number) {}
  template <std::integral Integer>
  Arg(Integer number) : size_(static_cast<std::int64_t>(number)) {}

  [[nodiscard]] ExprPool* pool() const { return expr_ ? &expr_.pool() : size_.pool(); }
  [[nodiscard]] Expr in(ExprPool& pool) const;

 private:
  Expr expr_;
  Size size_;
  std::optional<double> real_;
};

// Leaves.
[[nodiscard]] Expr number(ExprPool& pool, const Arg& value);
[[nodiscard]] Expr truth(ExprPool& pool, bool value);
[[nodiscard]] Expr input(ExprPool& pool, std::size_t index, Type type, Shape shape);
[[nodiscard]] Expr parameter(ExprPool& pool, std::size_t index, Type type, const Dims& shape,
                             bool untyped);
// Each element's position along `axis`, as an i64 of that shape.
[[nodiscard]] Expr iota(ExprPool& pool, const Shape& shape, std::size_t axis);

// Types.
[[nodiscard]] Expr cast(const Expr& x, Type type);
[[nodiscard]] Expr bitcast(const Expr& x, Type type);
// `x` as it would be on meeting `type`. Unlike `cast`, an untyped integer must fit.
[[nodiscard]] Expr coerce(const Expr& x, Type type);
// `x` as the float that it would become in `sqrt(x)`.
[[nodiscard]] Expr to_float(const Expr& x);
// The type of `a + b + ...`; `common_float` is that of `sqrt` or `/` on them.
[[nodiscard]] Type common_type(const std::vector<Expr>& values);
[[nodiscard]] Type common_float(const std::vector<Expr>& values);

// Any elementwise primitive but the casts. At least one operand must be an Expr.
[[nodiscard]] Expr apply(Prim prim, const std::vector<Arg>& operands);

// clang-format off
inline Expr operator+(const Arg& a, const Arg& b) { return apply(Prim::add, {a, b}); }
inline Expr operator-(const Arg& a, const Arg& b) { return apply(Prim::sub, {a, b}); }
inline Expr operator*(const Arg& a, const Arg& b) { return apply(Prim::mul, {a, b}); }
inline Expr operator/(const Arg& a, const Arg& b) { return apply(Prim::div, {a, b}); }
inline Expr operator%(const Arg& a, const Arg& b) { return apply(Prim::mod, {a, b}); }
inline Expr operator&(const Arg& a, const Arg& b) { return apply(Prim::bit_and, {a, b}); }
inline Expr operator|(const Arg& a, const Arg& b) { return apply(Prim::bit_or, {a, b}); }
inline Expr operator^(const Arg& a, const Arg& b) { return apply(Prim::bit_xor, {a, b}); }
inline Expr operator<<(const Arg& a, const Arg& b) { return apply(Prim::shl, {a, b}); }
inline Expr operator>>(const Arg& a, const Arg& b) { return apply(Prim::shr, {a, b}); }
inline Expr operator<(const Arg& a, const Arg& b) { return apply(Prim::lt, {a, b}); }
inline Expr operator<=(const Arg& a, const Arg& b) { return apply(Prim::le, {a, b}); }
inline Expr operator>(const Arg& a, const Arg& b) { return apply(Prim::lt, {b, a}); }
inline Expr operator>=(const Arg& a, const Arg& b) { return apply(Prim::le, {b, a}); }
inline Expr operator-(const Expr& x) { return apply(Prim::neg, {x}); }
inline Expr operator~(const Expr& x) { return apply(Prim::bit_not, {x}); }
inline Expr equal(const Arg& a, const Arg& b) { return apply(Prim::eq, {a, b}); }
inline Expr not_equal(const Arg& a, const Arg& b) { return apply(Prim::ne, {a, b}); }
inline Expr minimum(const Arg& a, const Arg& b) { return apply(Prim::min, {a, b}); }
inline Expr maximum(const Arg& a, const Arg& b) { return apply(Prim::max, {a, b}); }
inline Expr where(const Expr& c, const Arg& a, const Arg& b) { return apply(Prim::select, {c, a, b}); }
// clang-format on

// result[p] = x[indices[0][p], indices[1][p], ...], with one integer index for each axis of `x`.
// The indices broadcast to `shape`, and the caller makes sure that they are in range. The work
// behind `x` is done again for each element read, so this suits slices and transposes.
[[nodiscard]] Expr remap(const Expr& x, const std::vector<Expr>& indices, const Shape& shape);
// As `remap`, in the indices' broadcast shape, for lookups: a computed `x` is stored first.
[[nodiscard]] Expr gather(const Expr& x, const std::vector<Expr>& indices);
// An integer index of any type, brought into [0, extent). It is 0 for an empty axis.
[[nodiscard]] Expr clamp_index(const Expr& index, const Size& extent);
[[nodiscard]] Expr broadcast_to(const Expr& x, const Shape& shape);
// The same elements in C order. Throws unless the counts agree.
[[nodiscard]] Expr reshape(const Expr& x, const Shape& shape);
// `x` itself, but computed once as a table is, however it is read.
[[nodiscard]] Expr stored(const Expr& x);
[[nodiscard]] bool is_stored(const ExprNode& node);

struct Reduction {
  Statistic statistic = Statistic::sum;
  std::uint8_t axes = 0;  // bit k: axis k is reduced, and leaves the shape
  std::int32_t ddof = 0;
  // Gives the packed partial of the statistic's combiner, as i64 words along one more axis.
  bool unfinished = false;
};
// Elements whose mask is false do not count. Positions count in C order over the reduced axes.
[[nodiscard]] Expr reduce(const Expr& x, Reduction reduction, const Expr& mask = {});
[[nodiscard]] Reduction reduction_of(const ExprNode& node);

// i64 counts of each value in [0, bins) among all of the i32 `bin`; other values are skipped.
[[nodiscard]] Expr count_bins(const Expr& bin, std::int64_t bins);
// For each bin, the wrapping sum or the maximum of the `values` whose `bin` it is, as u64; 0 if it
// has none. Values are u64, or u32 for a maximum. No order of the elements changes a bit of it.
[[nodiscard]] Expr combine_bins(const Expr& bin, const Expr& values, Combiner combiner,
                                std::int64_t bins);
// Combines each element with those before it along the last axis, and keeps the type. That of a sum
// or a product is f32 (accumulated in f64), f64, i64 or u64.
[[nodiscard]] Expr scan_rows(const Expr& x, Combiner combiner = Combiner::sum);
// Of a `reduce`, a `scan` or a `bincount`.
[[nodiscard]] Combiner combiner_of(const ExprNode& node);
// Values of 32 or 64 bits in rising order along the last axis. -0 is before +0, and every NaN
// becomes the same one, last.
[[nodiscard]] Expr sort_rows(const Expr& x);
// The elements that `sort_rows(x)` has at `ranks`, each of which must lie within its row. The two
// shapes differ only in the last axis. A rank costs least just after the one below it.
[[nodiscard]] Expr ranked_in_rows(const Expr& x, const Expr& ranks);
// The i64 positions of the `count` largest values of 32 or 64 bits in each row, largest first. NaN
// is the largest, the two zeros are equal, and of equal values the earlier comes first. No row may
// be shorter than `count`, which is from 1 to `most_top_positions`.
[[nodiscard]] Expr top_of_rows(const Expr& x, std::int64_t count);
inline constexpr std::int64_t most_top_positions = 32;
// The elements of `x` where the bool `mask` is true; both have one axis. The length is known only
// during the run, and its sample is that of `x`.
[[nodiscard]] Expr compress(const Expr& x, const Expr& mask);
// What a `compress` is known to keep: any elements, the first ones, or at least the very first.
enum class Kept : std::uint8_t { any, first, some_first };
// The `compress` that keeps the first `count`, which is an i64 from `least` to the length of `x`.
[[nodiscard]] Expr first_entries(const Expr& x, const Expr& count, std::int64_t least);

// Makes a run fail with `message` unless every element of the bool `condition` is true. The host
// checks it, so it is dropped if it depends on input data.
void require(const Expr& condition, std::string message);

}  // namespace perch
