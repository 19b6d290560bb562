#include "core/language/syntax.h"

#include <utility>

#include "perch/detail/release.hpp"

namespace perch {

SyntaxPtr make_syntax(Syntax syntax) {
  return {new Syntax(std::move(syntax)), detail::release<Syntax>};
}

}  // namespace perch
