#pragma once
#include <memory>
#include <string>
#include <vector>

#include "core/base/source.h"

namespace perch {

struct Syntax;
using SyntaxPtr = std::shared_ptr<const Syntax>;

// An expression as written, before names and types are known. Operators are calls of the op with
// NumPy's name for them: `a + b` is add(a, b), and `x[i, 1:]` is subscript(x, (i, slice)).
struct Syntax {
  enum class Kind {
    integer,
    large_integer,  // from 2^63 on; `integer` holds its bits
    real,
    boolean,
    text,
    none,
    ellipsis,
    name,
    call,
    list,
    slice,
    results,  // an op's several results: `items`, named by `keywords`
    field,    // `r.value`: the result of `items[0]` that `text` names
  };

  Kind kind = Kind::none;
  std::int64_t integer = 0;  // also a boolean
  double real = 0;
  std::string text;                   // a string, a name, or the op called
  std::vector<SyntaxPtr> items;       // arguments; list items; a slice's start, stop and step
  std::vector<std::string> keywords;  // of the last arguments
  std::vector<Span> keyword_spans;
  Span span;
};

// Shares `syntax`. A long chain of such nodes is freed without recursion.
[[nodiscard]] SyntaxPtr make_syntax(Syntax syntax);

}  // namespace perch
