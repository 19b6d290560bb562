#include "backends/cpu/reduce/tuning.h"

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

}  // namespace perch::cpu
