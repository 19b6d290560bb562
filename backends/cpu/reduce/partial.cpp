#include "backends/cpu/reduce/partial.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace perch::cpu {
namespace {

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

Ranking::Ranking(Type type)
    : real_(is_float(type)),
      highest_(type == Type::f32   ? key_of(std::numeric_limits<float>::infinity())
               : type == Type::f64 ? key_of(std::numeric_limits<double>::infinity())
                                   : std::numeric_limits<std::int64_t>::max()) {}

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
