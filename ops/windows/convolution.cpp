// NumPy's convolution and correlation of two sequences.
#include "ops/support/declare.h"
#include "ops/support/values.h"
#include "ops/windows/neighbours.h"

namespace perch::ops {
namespace {

Expr sequence(const Call& call, std::string_view name) {
  const Expr x = call[name];
  if (x.rank() > 1) {
    fail_shape(fmt::format("{} must have one axis, but its shape is {}", quote(name),
                           sample_of(x.shape())),
               "for arrays of more axes, use convolve1d, correlate1d, convolve_nd or correlate_nd");
  }
  const Expr flat = flatten(x);
  if (is_late(flat.shape()[0]))
    call.refuse(name, "must have a length that is known before the run");
  if (is_empty(flat.shape()[0])) call.refuse(name, "is empty");
  return flat;
}

// The shorter sequence gives the taps, so the work follows its length.
Expr overlapped(const Call& call, bool correlates) {
  const Expr a = sequence(call, "a");
  const Expr v = sequence(call, "v");
  const std::string mode = call.choice("mode", {"full", "same", "valid"});
  const Type type = product_type(a, v);
  const bool swaps = less(a.shape()[0], v.shape()[0]);
  const Expr& signal = swaps ? v : a;
  const Expr& taps = swaps ? a : v;
  const Size length = signal.shape()[0];
  const std::int64_t size = fix(taps.shape()[0]);
  if (size > highest_of(Type::i32)) fail("one of the two must have fewer than 2^31 elements");

  // The result is `count` elements of the full one, from `start`.
  const std::int64_t centre = correlates && swaps ? size / 2 : (size - 1) / 2;
  const std::int64_t start = mode == "full" ? 0 : mode == "same" ? centre : size - 1;
  const Size count = length + (mode == "full" ? size - 1 : mode == "same" ? 0 : 1 - size);
  const Expr position = iota(a.pool(), {count}, 0);
  const auto in_type = [&](const Expr& x) { return x.untyped() ? coerce(x, type) : x; };
  const Expr zeros = broadcast_to(typed(a, 0, type), {count});
  return fold_taps({{.size = size}}, zeros, [&](const Expr& sum, const TapIndex& tap) {
    const Expr k = cast(tap[0], Type::i64);
    const Expr index = !correlates ? position + (start - k)
                       : swaps     ? (length - 1 - start) - position + k
                                   : position + (k + (start - (size - 1)));
    const Expr inside = mode == "valid" ? index : clamp_index(index, length);
    const Expr sample = cast(remap(in_type(signal), {inside}, {count}), type);
    const Expr factor = cast(gather(in_type(taps), tap), type);
    const Expr added = is_float(type) ? multiply_add(factor, sample, sum) : sum + factor * sample;
    return mode == "valid" ? added : where((index >= 0) & (index < length), added, sum);
  });
}

}  // namespace

void add_convolution(Registry& registry) {
  const auto parameters = [](const char* mode) {
    return std::vector{
        param::input("a", "A sequence."), param::table("v", "Another."),
        param::option("mode",
                      "Which results: `\"full\"` for any overlap, `\"same\"` for as many as the "
                      "longer has, or `\"valid\"` for whole overlaps.",
                      mode)};
  };
  const auto doc = [](const char* term) {
    return fmt::format(
        "The sums of `{}`, for arrays of one axis. Integers stay integers, and a "
        "list of them counts as i64.",
        term);
  };
  define(registry, {"convolve", group::windows, doc("a[i - k] * v[k]"), parameters("\"full\""),
                    [](const Call& call) { return overlapped(call, false); }});
  define(registry, {"correlate", group::windows, doc("a[i + k] * v[k]"), parameters("\"valid\""),
                    [](const Call& call) { return overlapped(call, true); }});
}

}  // namespace perch::ops
