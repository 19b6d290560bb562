#pragma once
#include <string>

#include "core/language/syntax.h"
#include "perch/formula.hpp"

namespace perch {

// What a program wrote with operators, as if it had been parsed. Nothing in it has a place.
[[nodiscard]] SyntaxPtr syntax_of(const Formula& formula);

// A number, or nested lists of numbers, in the expression language. Throws for anything else.
[[nodiscard]] std::string literal_text(const Syntax& syntax);

}  // namespace perch
