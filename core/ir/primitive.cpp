#include "core/ir/primitive.h"

namespace perch {

std::string_view name_of(Prim prim) {
  // clang-format off
  static constexpr std::string_view names[] = {
      "add", "sub", "mul", "div", "floor_div", "mod", "neg", "abs", "min", "max", "fmin", "fmax",
      "bit_and", "bit_or", "bit_xor", "bit_not", "shl", "shr", "eq", "ne", "lt", "le", "select",
      "cast", "bitcast", "fma", "sqrt", "floor", "ceil", "trunc", "rint", "copysign", "fmod",
      "pow", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tan", "asin",
      "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc",
      "cbrt", "hypot", "constant", "extent", "stride", "length", "fold", "fold_state", "fold_index",
      "input", "parameter", "iota", "view", "gather", "reshape", "reduce", "bincount", "scan",
      "sort", "compress", "coordinate", "size", "read", "load"};
  // clang-format on
  static_assert(std::size(names) == static_cast<std::size_t>(Prim::load) + 1);
  return names[static_cast<std::size_t>(prim)];
}

}  // namespace perch
