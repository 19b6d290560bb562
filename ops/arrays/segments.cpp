#include "ops/arrays/groups.h"
#include "ops/support/axes.h"
#include "ops/support/declare.h"

namespace perch::ops {
namespace {

constexpr std::int64_t most_results = std::int64_t{1} << 28;
constexpr std::int64_t most_results_without_length = std::int64_t{1} << 23;

Expr statistic_by_key(const Groups& groups, const Expr& x, Statistic statistic) {
  if (info_of(statistic).selects()) return groups.extremes(x, statistic);
  const Type type = result_type(statistic, x.type());
  if (statistic == Statistic::sum) return cast(groups.sums(x), type);
  // A sum of wide integers could wrap.
  const Expr sums = groups.sums(size_of(x.type()) == 8 ? cast(x, Type::f64) : x);
  const Expr counts = groups.counts();
  return cast(where(counts > 0, cast(sums, Type::f64) / counts, not_a_number), type);
}

Expr of_each_key(const Expr& x, const Expr& keys, std::int64_t length, Statistic statistic) {
  if (x.rank() <= keys.rank()) {
    const Shape shape = broadcast_shapes(x.shape(), keys.shape());
    return statistic_by_key({broadcast_to(keys, shape), length}, x, statistic);
  }

  // Each position on the further axes has groups of its own.
  const auto further = x.shape().begin() + static_cast<std::ptrdiff_t>(keys.rank());
  if (!same(Shape(x.shape().begin(), further), keys.shape())) {
    fail_shape(fmt::format("keys of shape {} do not match the leading axes of values of shape {}",
                           sample_of(keys.shape()), sample_of(x.shape())));
  }
  Shape shape{length};
  for (auto extent = further; extent != x.shape().end(); ++extent) shape.emplace_back(fix(*extent));
  require_countable(shape);
  const std::int64_t count = element_count(shape).sample();
  if (count > most_results) {
    fail_shape(fmt::format("a result by key can have at most {} elements, but this has shape {}",
                           most_results, sample_of(shape)));
  }
  if (count == 0) {
    return broadcast_to(cast(number(x.pool(), 0), result_type(statistic, x.type())), shape);
  }
  const Expr own = Groups(keys, length).keys();
  Expr bin = spread(where((own >= 0) & (own < length), own, length), other_axes({}, keys.rank()),
                    x.shape());
  for (std::size_t axis = keys.rank(); axis < x.rank(); ++axis) {
    bin = bin * x.shape()[axis].sample() + cast(iota(x.pool(), x.shape(), axis), Type::i32);
  }
  return reshape(statistic_by_key({bin, count}, x, statistic), shape);
}

Expr by_key(const Call& call, Statistic statistic) {
  const Expr x = call["x"];
  const Expr keys = call["keys"];
  if (is_float(keys.type())) {
    call.refuse("keys", fmt::format("must be integers, not {}", keys.type()),
                "cast with i32(keys)");
  }
  if (call.has("length")) return of_each_key(x, keys, call.integer("length"), statistic);
  const Size length =
      counts_to_largest(keys, 0, "a statistic by key met a key", "a length").shape()[0];
  const Expr all = of_each_key(x, keys, length.sample(), statistic);
  if (element_count(all.shape()).sample() > most_results_without_length) {
    call.refuse("length", "must be given where each key has so many results");
  }
  return narrow(all, 0, 0, length);
}

}  // namespace

void add_segments(Registry& registry) {
  const auto add = [&](Statistic statistic, const char* doc, const char* accuracy) {
    registry.add(
        {fmt::format("segment_{}", info_of(statistic).name),
         group::ordering,
         doc,
         {param::input("x", "The values. Axes after those of `keys` stay in the result."),
          param::input("keys",
                       "Integers, in any order. Those below 0 or from `length` up are skipped."),
          param::option("length",
                        "How many keys there are. None ends the result at the largest, as in "
                        "`bincount`, and is slower.",
                        "None", 1, most_results)},
         [statistic](const Call& call) { return by_key(call, statistic); },
         accuracy});
  };
  const char* accuracy =
      "1 ULP, after each term is rounded by at most 2^-60 of the largest of its key (for fewer "
      "than 2^32 terms)";
  add(Statistic::sum,
      "The sum of the values of each key, in the type that `sum` gives. It has the same bits on "
      "every device and in any order. Floats are read twice.",
      accuracy);
  add(Statistic::mean, "The mean of the values of each key; NaN if it has none.",
      "that of `segment_sum`, and one division");
  add(Statistic::min,
      "The least value of each key, or NaN if any is. With no values, the type's highest.", "");
  add(Statistic::max,
      "The greatest value of each key, or NaN if any is. With no values, the type's lowest.", "");
}

}  // namespace perch::ops
