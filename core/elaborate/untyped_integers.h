#pragma once
#include <string_view>
#include <vector>

#include "core/graph/op.h"
#include "core/graph/op_argument.h"

// An untyped integer stands for a Python integer, but is held in an i64, or in a u64 from 2^63 on.
// It may wrap on the way, as in `2 ** 64 - 1`; a value that is finally used must fit.
namespace perch {

// Builds a call of the built-in op `name`. Where that is arithmetic that may wrap, the result gets
// its `estimate`. Otherwise the arguments are used, and must fit.
[[nodiscard]] Argument build_checking_integers(std::string_view name,
                                               std::vector<Argument> arguments,
                                               const BuildCall& build);

// Refuses `value`, now or in a run, if it has wrapped. `as` is what it is cast to, if anything: a
// u64 holds more.
void require_fit(const Argument& value, Type as = Type::i64);

}  // namespace perch
