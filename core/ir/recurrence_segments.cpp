// A linear recurrence as a parallel scan.
#include <utility>

#include "core/ir/loop.h"
#include "core/ir/recurrence.h"

namespace perch {
namespace {

// So many series keep a large GPU busy by themselves.
constexpr std::int64_t many_series = 1 << 15;
// Longer segments have fewer ends to combine, and shorter ones give more threads.
constexpr std::int64_t short_segment = 128;
constexpr std::int64_t long_segment = 512;
constexpr std::int64_t many_elements = 1 << 25;
// The ends are a linear recurrence too, which is split in turn.
constexpr std::int64_t ends_a_segment = 32;
constexpr std::int64_t least_segments = 4;

// A number of twice the digits of an f64.
struct Wide {
  Expr high;
  Expr low;
};

Expr fused(const Expr& a, const Expr& b, const Expr& c) { return apply(Prim::fma, {a, b, c}); }

Wide exact_sum(const Expr& a, const Expr& b) {
  const Expr sum = a + b;
  const Expr added = sum - a;
  return {sum, (a - (sum - added)) + (b - added)};
}

// `sum + a * b`, by Ogita, Rump and Oishi's compensated dot product.
Wide add_product(const Wide& sum, const Wide& a, const Expr& b) {
  const Expr product = a.high * b;
  const Wide total = exact_sum(sum.high, product);
  return {total.high, sum.low + (total.low + fused(a.low, b, fused(a.high, b, -product)))};
}

// Squaring a matrix whose eigenvalues lie close together loses most digits of an f64.
class WideMatrix {
 public:
  explicit WideMatrix(const Expr& plain)
      : WideMatrix({plain, cast(number(plain.pool(), 0), Type::f64)},
                   {2, plain.shape()[0], plain.shape()[1]}) {}

  [[nodiscard]] Wide at(const Arg& row, const Arg& column) const {
    ExprPool& pool = parts_.pool();
    const auto part = [&](int which) {
      return gather(parts_, {number(pool, which), row.in(pool), column.in(pool)});
    };
    return {part(0), part(1)};
  }

  [[nodiscard]] WideMatrix squared() const {
    ExprPool& pool = parts_.pool();
    const Shape& shape = parts_.shape();
    const Expr zero = broadcast_to(cast(number(pool, 0), Type::f64), shape);
    const std::vector<Expr> sum = loop(
        number(pool, shape[1]), {zero, zero}, [&](const std::vector<Expr>& so_far, const Expr& k) {
          const Wide a = at(iota(pool, shape, 1), k);
          const Wide b = at(k, iota(pool, shape, 2));
          const Wide next = add_product({so_far[0], so_far[1]}, a, b.high);
          return LoopStep{{next.high, fused(a.high, b.low, next.low)}};
        });
    return {exact_sum(sum[0], sum[1]), shape};
  }

 private:
  WideMatrix(const Wide& entries, const Shape& shape)
      : parts_(stored(
            where(equal(iota(entries.high.pool(), shape, 0), 0), entries.high, entries.low))) {}

  Expr parts_;  // the high and the low
};

bool reaches(const Size& size, std::int64_t least) {
  return may_specialize(size) ? !less(size, least) : size.sample() >= least;
}

// One row of `matrix * states + added`. The terms of its own block may be far larger than their
// sum, and their error would build up from segment to segment.
Expr combined(const WideMatrix& matrix, std::size_t row, const Recurrence& rounds,
              const Expr& added) {
  Wide sum{added, cast(number(added.pool(), 0), Type::f64)};
  const std::size_t own = row / rounds.block * rounds.block;
  for (std::size_t column = 0; column < own; ++column) {
    sum.high = fused(matrix.at(row, column).high, rounds.states[column], sum.high);
  }
  for (std::size_t column = own; column < own + rounds.block; ++column) {
    sum = add_product(sum, matrix.at(row, column), rounds.states[column]);
  }
  return sum.high + sum.low;
}

// `power` is the matrix of one round, and `segment` is a power of two.
Recurrence split(Recurrence rounds, std::int64_t segment, WideMatrix power) {
  ExprPool& pool = rounds.states[0].pool();
  const std::size_t count = rounds.states.size();
  const std::size_t axis = rounds.axis;
  rounds.segment = segment;
  for (std::int64_t spanned = 1; spanned < segment; spanned *= 2) power = power.squared();
  const Recurrence from_rest = rounds.restarted(std::vector(count, number(pool, 0)));

  Recurrence outer{{.axis = axis, .block = rounds.block}, from_rest.ends(0).shape()};
  for (std::size_t at = 0; at < count; ++at) outer.add_state(slab(rounds.start_of(at), axis, 0));
  for (std::size_t at = 0; at < count; ++at) {
    outer.next.push_back(combined(power, at, outer, from_rest.ends(at)));
  }
  outer.values = outer.states;
  if (reaches(outer.shape[axis], least_segments * ends_a_segment + 1)) {
    outer = split(std::move(outer), ends_a_segment, power);
  }

  std::vector<Expr> indices;
  indices.reserve(rounds.shape.size());
  for (std::size_t at = 0; at < rounds.shape.size(); ++at) {
    indices.push_back(iota(pool, rounds.shape, at));
  }
  indices[axis] = apply(Prim::floor_div, {indices[axis], segment});
  std::vector<Expr> starts;
  starts.reserve(count);
  for (std::size_t at = 0; at < count; ++at) {
    starts.push_back(remap(outer.result(at), indices, rounds.shape));
  }
  return rounds.restarted(starts);
}

}  // namespace

Recurrence in_segments(const Recurrence& whole) {
  Recurrence rounds = whole;
  rounds.transition = {};
  Shape series = whole.shape;
  series[whole.axis] = 1;
  if (!whole.transition || reaches(element_count(series), many_series)) {
    return rounds;
  }
  const std::int64_t segment =
      reaches(element_count(whole.shape), many_elements) ? long_segment : short_segment;
  if (!reaches(whole.shape[whole.axis], least_segments * segment)) return rounds;
  return split(std::move(rounds), segment, WideMatrix(whole.transition));
}

}  // namespace perch
