#pragma once
#include "core/elaborate/elaborate_formula.h"

namespace perch {

// The result of an op that has a loop. `parameters` gives the call's arguments.
[[nodiscard]] Argument evaluate_loop(FormulaEvaluator& evaluator, const Op& op, const OpLoop& loop,
                                     const FormulaEvaluator::Scope& parameters);

}  // namespace perch
