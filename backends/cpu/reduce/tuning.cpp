#include "backends/cpu/reduce/tuning.h"

#include <algorithm>

namespace perch::cpu {

Tuning tuning_of(const Accumulator& accumulator) {
  switch (accumulator.combiner) {
    case Combiner::sum: return is_float(accumulator.type) ? Tuning::float_sum : Tuning::integer_sum;
    case Combiner::prod: return Tuning::product;
    case Combiner::mean: return Tuning::mean;
    case Combiner::moments: return Tuning::moments;
    case Combiner::min:
    case Combiner::max: return Tuning::extreme;
    case Combiner::argmin:
    case Combiner::argmax: return Tuning::position;
    default: return Tuning::none;
  }
}

bool is_plain_sum(const Accumulator& accumulator) {
  const Tuning tuning = tuning_of(accumulator);
  return (tuning == Tuning::float_sum || tuning == Tuning::mean) && accumulator.terms.size() == 1 &&
         accumulator.terms[0].mask == no_register &&
         std::ranges::none_of(accumulator.results, &Accumulator::Result::unfinished);
}

}  // namespace perch::cpu
