#include "ops/arrays/groups.h"

#include <algorithm>
#include <bit>

#include "ops/support/declare.h"
#include "ops/support/sort_keys.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

// Adding this to an f64 below 2^51 rounds it to a whole number, and leaves that in the last bits.
constexpr double rounder = 0x1.8p52;
constexpr std::int64_t most_whole = (std::int64_t{1} << 51) - 1;
constexpr std::int64_t values_in_16_bits = std::int64_t{1} << 16;

Expr whole_in(const Expr& rounded) {
  return bitcast(rounded, Type::u64) - std::bit_cast<std::int64_t>(rounder);
}

// Of an i64 within the exponents of f64.
Expr power_of_two(const Expr& exponent) { return bitcast((exponent + 1023) << 52, Type::f64); }

// How many bits each of so many terms may have, if their sum must fit an i64.
Expr bits_a_term(ExprPool& pool, const Size& terms) {
  const Expr count = cast(number(pool, maximum(terms, Size(1))), Type::f64);
  const Expr count_bits = (bitcast(count, Type::i64) >> 52) - 1022;
  return minimum(63 - count_bits, 50);
}

}  // namespace

Groups::Groups(const Expr& keys, std::int64_t count)
    // Narrowing a wide key must not bring it into range.
    : keys_(cast(size_of(keys.type()) < 8 ? keys : where((keys >= 0) & (keys < count), keys, count),
                 Type::i32)),
      count_(count) {}

Expr Groups::sums(const Expr& x) const {
  if (is_float(x.type())) return float_sums(cast(x, float_for(x.type())));
  const Type type = result_type(Statistic::sum, x.type());
  return cast(combine_bins(keys_, cast(cast(x, type), Type::u64), Combiner::sum, count_), type);
}

// Integers add up alike in any order. So one pass finds each group's largest magnitude, and a
// second scales the terms by it, and adds their whole parts and their fractions as integers.
Expr Groups::float_sums(const Expr& x) const {
  const bool is_f32 = x.type() == Type::f32;
  const int mantissa = is_f32 ? 23 : 52;
  const int bias = is_f32 ? 127 : 1023;
  const Type word = is_f32 ? Type::u32 : Type::u64;

  // With the sign as the last bit, the order is: finite magnitudes, +inf, -inf, NaN.
  const Expr raw = bitcast(x, word);
  const Expr largest =
      combine_bins(keys_, raw << 1 | raw >> (is_f32 ? 31 : 63), Combiner::max, count_);
  const Expr exponent = cast(largest >> (mantissa + 1), Type::i64) - (bias - 1);
  const Expr has_no_sum = exponent > bias + 1;

  // The scale may be past the type's range, so it is applied in two halves. Beside an infinity, it
  // takes all finite terms to 0.
  const Expr bits = bits_a_term(x.pool(), element_count(keys_.shape()));
  const Expr root = power_of_two(where(has_no_sum, -(bias / 2 + 8), (bits - exponent) >> 1));
  const Expr own_key = minimum(cast(keys_, Type::u32), count_ - 1);
  const Expr own_root = gather(cast(root, x.type()), {cast(own_key, Type::i32)});
  const Expr scaled = apply(Prim::fmin, {cast(x * own_root * own_root, Type::f64), most_whole});

  const Expr unit = power_of_two(bits);
  const Expr rounded = scaled + rounder;
  const Expr fraction = (scaled - (rounded - rounder)) * unit + rounder;
  const auto added = [&](const Expr& part) {
    return cast(combine_bins(keys_, whole_in(part), Combiner::sum, count_), Type::i64);
  };
  const Expr wholes = added(rounded);
  const Expr sum =
      (cast(wholes, Type::f64) + cast(added(fraction), Type::f64) / unit) / root / root;

  // Each +inf has added `most_whole`, and each -inf a multiple of the number after that.
  const Expr rises = not_equal(wholes & most_whole, 0);
  const Expr beyond = largest & ((std::int64_t{2} << mantissa) - 1);
  const Expr infinite = where(equal(beyond, 0), typed(x, infinity, Type::f64),
                              where(equal(beyond, 1) & ~rises, -infinity, not_a_number));
  return where(has_no_sum, infinite, sum);
}

Expr Groups::extremes(const Expr& x, Statistic statistic) const {
  if (x.type() == Type::boolean) return cast(extremes(cast(x, Type::u8), statistic), x.type());
  const bool of_floats = is_float(x.type());
  const bool rises = statistic == Statistic::max;
  const Expr values = of_floats ? cast(x, float_for(x.type())) : x;
  const SortKeys order(values.type());
  // Turned so that the wanted value has the largest key. The far end has 0, and NaN stays on top.
  const auto turned = [&](const Expr& each) { return rises ? each : of_floats ? -each : ~each; };
  const Expr key = cast(order.key_of(turned(values)), order.wide_type());
  const Expr found = turned(order.value_of(combine_bins(keys_, key, Combiner::max, count_)));
  return of_floats ? where(is_nan(found), not_a_number, found) : found;
}

Expr counts_to_largest(const Expr& keys, std::int64_t least, std::string_view complaint,
                       std::string_view remedy) {
  const bool is_narrow = size_of(keys.type()) <= 2;
  const bool has_sign = is_signed_integer(keys.type());
  const std::int64_t most =
      is_narrow ? highest_of(keys.type()) + 1 : std::max(values_in_16_bits, least);
  if (is_narrow && least >= most) return count_bins(keys, least);

  // Keys that are too large gather in bin `most`, which the host learns of from the length. One
  // more bin stays empty, since the length counts as the longest possible until it is known.
  const Expr key = iota(keys.pool(), {most + 2}, 0);
  const Expr counts = count_bins(is_narrow ? keys : clamp(keys, has_sign ? -1 : 0, most), most + 2);
  const Expr highest = reduce(where(counts > 0, key, least - 1), {Statistic::max, 1});
  const Size size = element_count(keys.shape());
  const bool counts_some = !has_sign && may_specialize(size) && less(0, size);
  const Expr result = first_entries(counts, maximum(highest + 1, least), counts_some ? 1 : least);
  if (is_narrow) return result;
  require(not_equal(number(keys.pool(), result.shape()[0]), most + 1),
          fmt::format("{} of {} or more; give it {}", complaint, most, remedy));
  return result;
}

}  // namespace perch::ops
