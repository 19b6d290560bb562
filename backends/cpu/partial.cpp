#include "backends/cpu/partial.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cpu/simd/keys.h"

namespace perch::cpu {
namespace {

void merge_sums(Partial& a, const Partial& b) {
  const double sum = a.value + b.value;
  const double added = sum - a.value;
  a.rest += b.rest + ((a.value - (sum - added)) + (b.value - added));
  a.value = sum;
}

// Chan's formula. The shifts are subtracted apart from the small sums, which keeps their digits.
void merge_moments(Partial& a, const Partial& b) {
  const double share = b.count / (a.count + b.count);
  const double apart = b.value - a.value;
  const double gap = apart + (b.rest / b.count - a.rest / a.count);
  a.squares += b.squares + gap * gap * (a.count * share);
  const double shift = a.value * (1 - share) + b.value * share;
  if (apart == 0) {
    a.rest += b.rest;
  } else {
    a.rest += b.rest + (a.count * (a.value - shift) + b.count * (b.value - shift));
    a.value = shift;
  }
}

Word extreme_of(const Accumulator& accumulator, const Partial& all) {
  const bool greatest = seeks_greatest(accumulator.kind);
  return visit_type(accumulator.type, [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_floating_point_v<T>) {
      if (all.count == 0) return to_word(greatest ? -Limits::infinity() : Limits::infinity());
      if (all.integer == nan_rank) return to_word(Limits::quiet_NaN());
    }
    if (all.count == 0) return to_word(greatest ? Limits::lowest() : Limits::max());
    return to_word(value_of_key<T>(greatest ? ~all.integer : all.integer));
  });
}

double real_statistic(Method method, const Accumulator::Result& result, const Partial& all) {
  const double total = std::isfinite(all.rest) ? all.value + all.rest : all.value;
  const bool shifted = method == Method::moments;
  switch (result.statistic) {
    case Statistic::sum: return shifted ? all.value * all.count + all.rest : total;
    case Statistic::prod: return all.count == 0 ? 1 : all.value;
    case Statistic::mean: return shifted ? all.value + all.rest / all.count : total / all.count;
    default: break;
  }
  if (all.count == 0) return std::numeric_limits<double>::quiet_NaN();
  const double variance = all.squares / std::max(all.count - result.ddof, 0.0);
  return result.statistic == Statistic::var ? variance : std::sqrt(variance);
}

}  // namespace

Method method_of(const Accumulator& accumulator) {
  const bool real = is_float(accumulator.type);
  switch (accumulator.kind) {
    case Accumulator::Kind::sum: return real ? Method::sum : Method::integer_sum;
    case Accumulator::Kind::prod: return real ? Method::product : Method::integer_product;
    case Accumulator::Kind::mean: return Method::sum;
    case Accumulator::Kind::moments: return Method::moments;
    default: return Method::extreme;
  }
}

void merge(Method method, Partial& into, const Partial& other) {
  if (other.count == 0) return;
  if (into.count == 0) {
    into = other;
    return;
  }
  const Word a = into.integer;
  const Word b = other.integer;
  switch (method) {
    case Method::sum: merge_sums(into, other); break;
    case Method::integer_sum: into.integer = static_cast<std::int64_t>(a + b); break;
    case Method::product: into.value *= other.value; break;
    case Method::integer_product: into.integer = static_cast<std::int64_t>(a * b); break;
    case Method::moments: merge_moments(into, other); break;
    case Method::extreme:
      if (other.integer < into.integer || (a == b && other.position < into.position)) {
        into.integer = other.integer;
        into.position = other.position;
      }
  }
  into.count += other.count;
}

Word finish(const Accumulator& accumulator, const Accumulator::Result& result, const Partial& all,
            Type type) {
  const Method method = method_of(accumulator);
  if (result.statistic == Statistic::argmin || result.statistic == Statistic::argmax) {
    return convert(all.count == 0 ? 0 : all.position, Type::i64, type);
  }
  if (method == Method::extreme) {
    return convert(extreme_of(accumulator, all), accumulator.type, type);
  }
  if (method == Method::integer_sum || method == Method::integer_product) {
    const Word none = method == Method::integer_product ? 1 : 0;
    return convert(all.count == 0 ? none : all.integer, Type::i64, type);
  }
  const double value = real_statistic(method, result, all);
  return type == Type::f32 ? to_word(static_cast<float>(value))
                           : convert(to_word(value), Type::f64, type);
}

}  // namespace perch::cpu
