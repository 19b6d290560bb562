#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/limits.h"
#include "core/ir/recurrence.h"
#include "ops/carry.h"
#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

// A filter with more does not run in segments. So a longer cascade is several filters, and
// a longer numerator is applied first.
constexpr std::int64_t most_delays_together = 16;
constexpr std::int64_t section_width = 6;
constexpr std::int64_t most_sections = 128;

// A ratio of polynomials in the delay, as f64 scalars. `a[0]` stands for 1.
struct Section {
  std::vector<Expr> b;
  std::vector<Expr> a;

  [[nodiscard]] std::size_t delays() const { return std::max(b.size(), a.size()) - 1; }
};

struct Filtered {
  Expr sample;
  std::vector<Expr> delays;
};

// One sample through each section in turn, in the transposed direct form II.
Filtered through(const std::vector<Section>& sections, Expr x, const std::vector<Expr>& delays) {
  std::vector<Expr> next;
  for (const Section& section : sections) {
    const std::size_t first = next.size();
    const auto fed = [&](std::size_t k) {
      if (k == section.delays()) return k < section.b.size() ? section.b[k] * x : Expr();
      const Expr& delayed = delays[first + k];
      return k < section.b.size() ? multiply_add(section.b[k], x, delayed) : delayed;
    };
    const Expr y = fed(0);
    for (std::size_t k = 1; k <= section.delays(); ++k) {
      const Expr sum = fed(k);
      next.push_back(k >= section.a.size() ? sum
                     : sum                 ? multiply_add(-section.a[k], y, sum)
                                           : -section.a[k] * y);
    }
    x = y;
  }
  return {x, next};
}

// Whether no pole of a first or second order lies outside the unit circle.
Expr is_stable(const std::vector<Expr>& a) {
  constexpr double radius = 1 + 1e-14;
  if (a.size() == 2) return apply(Prim::abs, {a[1]}) <= radius;
  return (a[2] <= radius) & (apply(Prim::abs, {a[1]}) <= a[2] + radius);
}

// The Schur-Cohn recursion gives the inverse of the gain in power of a rounding error, which is
// huge where many poles lie close together.
Expr keeps_digits(std::vector<Expr> a) {
  constexpr double most_gain = 1e17;
  Expr least = a[0];
  while (a.size() > 1) {
    const Expr reflection = -a.back() / a[0];
    std::vector<Expr> lower;
    for (std::size_t k = 0; k + 1 < a.size(); ++k) {
      lower.push_back(multiply_add(reflection, a[a.size() - 1 - k], a[k]));
    }
    a = std::move(lower);
    least = minimum(least, a[0]);
  }
  return least > 1 / most_gain;
}

// Whether the powers of its matrix stay finite, and keep enough digits.
bool may_run_in_segments(const Call& call, const std::vector<Expr>& a) {
  constexpr std::size_t mostly_safe = 4;
  const std::size_t order = a.size() - 1;
  // Exported code could not go on with other coefficients, and a low order is seldom unstable.
  if (order <= 2 && call.pool().serves_any_shape()) return true;
  const std::optional<std::int64_t> is_safe =
      call.current_integer(order <= 2 ? is_stable(a) : keeps_digits(a));
  return is_safe ? *is_safe != 0 : order <= mostly_safe;
}

// Column k is what becomes of a 1 in delay k, with no input.
Expr transition_of(const std::vector<Section>& sections, std::size_t count) {
  ExprPool& pool = sections[0].b[0].pool();
  const Shape shape{static_cast<std::int64_t>(count)};
  std::vector<Expr> units;
  units.reserve(count);
  for (std::size_t k = 0; k < count; ++k) {
    units.push_back(cast(equal(iota(pool, shape, 0), k), Type::f64));
  }
  const Expr silence = broadcast_to(cast(number(pool, 0), Type::f64), shape);
  return stack(through(sections, silence, units).delays, 0);
}

Expr cascade(const Call& call, const std::vector<Section>& sections, const Expr& x,
             std::size_t axis, Type type) {
  Recurrence rounds{{.axis = axis}, x.shape()};
  const bool carries = call.carries("carry");
  const Expr zero = typed(x, 0, Type::f64);
  Shape series = x.shape();
  series[axis] = 1;
  std::vector<Expr> recalled;
  for (const Section& section : sections) {
    for (std::size_t k = 0; k < section.delays(); ++k) {
      rounds.add_state(carries ? recalled.emplace_back(call.recall(broadcast_to(zero, series)))
                               : zero);
    }
  }
  const Filtered filtered = through(sections, cast(x, Type::f64), rounds.states);
  rounds.next = filtered.delays;
  rounds.values = {cast(filtered.sample, type)};
  if (std::ssize(rounds.states) <= most_delays_together &&
      may_run_in_segments(call, sections[0].a)) {
    rounds.block = sections[0].delays();
    rounds.transition = transition_of(sections, rounds.states.size());
  }
  // Each chunk is split by itself.
  if (!call.is_for_chunks()) rounds = in_segments(rounds);
  for (std::size_t k = 0; k < recalled.size(); ++k) call.keep(recalled[k], rounds.final_state(k));
  return rounds.result(0);
}

// One axis of f64, whose length is fixed. A single number counts as a list of one.
Expr coefficients(const Call& call, std::string_view name) {
  Expr list = cast(call[name], Type::f64);
  if (list.rank() == 0) list = broadcast_to(list, {1});
  if (list.rank() != 1 || is_late(list.shape()[0]) || fix(list.shape()[0]) == 0) {
    call.refuse(name, fmt::format("must be a list of coefficients, but its shape is {}",
                                  sample_of(list.shape())));
  }
  return list;
}

Expr rational_filter(const Call& call) {
  Expr x = call["x"];
  const Type type = common_float({x, call["b"], call["a"]});
  const std::size_t axis = checked_axis(call.integer("axis"), x.rank());
  const Expr b = coefficients(call, "b");
  const Expr a = coefficients(call, "a");
  const std::int64_t taps = b.shape()[0].sample();
  const std::int64_t poles = a.shape()[0].sample() - 1;
  if (poles > static_cast<std::int64_t>(limits::loop_values)) {
    call.refuse(
        "a", fmt::format("may have up to {} entries, not {}", limits::loop_values + 1, poles + 1));
  }
  const Expr leading = pick(a, 0, 0);
  require(not_equal(leading, 0), "the first entry of \"a\" must not be 0");

  Section section;
  for (std::int64_t k = 0; k <= poles; ++k) section.a.push_back(pick(a, 0, k) / leading);
  // With no poles, a NaN must leave with the last tap, as it would not from the powers of a matrix.
  if (poles == 0 || taps - 1 > std::max(poles, most_delays_together)) {
    const Expr weights = b / leading;
    x = continued_filter(call, x, axis, taps, Type::f64,
                         [&](const Expr& k) { return gather(weights, {k}); });
    if (poles == 0) return cast(x, type);
    section.b = {typed(x, 1, Type::f64)};
  } else {
    for (std::int64_t k = 0; k < taps; ++k) section.b.push_back(pick(b, 0, k) / leading);
  }
  return cascade(call, {section}, x, axis, type);
}

Expr sections_filter(const Call& call) {
  Expr x = call["x"];
  const Type type = common_float({x, call["sos"]});
  const std::size_t axis = checked_axis(call.integer("axis"), x.rank());
  Expr sos = cast(call["sos"], Type::f64);
  if (sos.rank() == 1) sos = with_unit_axes(sos, {0});
  if (sos.rank() != 2 || std::ranges::any_of(sos.shape(), is_late) ||
      fix(sos.shape()[1]) != section_width || fix(sos.shape()[0]) == 0) {
    call.refuse("sos",
                fmt::format("must have a row of 6 for each section, but its shape is {}",
                            sample_of(call["sos"].shape())),
                "a row is b0, b1, b2, 1, a1, a2, as SciPy's output=\"sos\" gives it.");
  }
  const std::int64_t count = sos.shape()[0].sample();
  if (count > most_sections) {
    call.refuse("sos", fmt::format("may have up to {} sections, not {}", most_sections, count));
  }
  require(equal(pick(sos, 1, 3), 1), "the fourth entry of each row of \"sos\" must be 1");

  std::vector<Section> sections;
  for (std::int64_t row = 0; row < count; ++row) {
    Section& section = sections.emplace_back();
    for (std::int64_t k = 0; k < section_width; ++k) {
      (k < section_width / 2 ? section.b : section.a).push_back(pick(pick(sos, 0, row), 0, k));
    }
    const bool is_last = row + 1 == count;
    if (!is_last && 2 * std::ssize(sections) < most_delays_together) continue;
    x = cascade(call, sections, x, axis, is_last ? type : Type::f64);
    sections.clear();
  }
  return x;
}

}  // namespace

void add_recursive_filters(Registry& registry) {
  const OpParameter signal = param::input("x", "The signal.");
  const OpParameter axis = param::option("axis", "The axis of time.", "-1");
  const char* accuracy = "about that of SciPy in f64, and then rounded once";
  define(registry,
         {"lfilter",
          group::lookups,
          "SciPy's recursive filter, from rest: `a[0] * y[i]` is the sum of `b[k] * x[i - k]`, "
          "less that of `a[k] * y[i - k]`. It computes in f64, and gives the promoted float type.",
          {param::table("b", "The numerator."), param::table("a", "The denominator."), signal, axis,
           carry_option()},
          rational_filter,
          accuracy});
  define(registry,
         {"sosfilt",
          group::lookups,
          "`lfilter` by each second-order section in turn, which keeps a filter of high order "
          "accurate.",
          {param::table("sos", "A row `b0, b1, b2, 1, a1, a2` for each section."), signal, axis,
           carry_option()},
          sections_filter,
          accuracy});
}

}  // namespace perch::ops
