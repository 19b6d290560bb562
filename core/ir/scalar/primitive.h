#pragma once
#include <cstdint>
#include <string_view>

#include "core/base/types/types.h"

namespace perch {

// The few operations that every op is built from, and that every back end implements.
// Operands of an elementwise primitive have one type, which is also the result's, except as noted.
// Only cast, bitcast and select see f16. core/ir/scalar/evaluate.cpp is the reference for each.
// clang-format off
enum class Prim : std::uint8_t {
  // Exact on every device. Integers wrap; floor_div and mod follow Python, and by integer 0 give 0.
  add, sub, mul, floor_div, mod, neg, abs,
  min, max,                           // NaN wins, and -0 is below +0
  bit_and, bit_or, bit_xor, bit_not,  // integers, and logic on bool
  shl, shr,                           // a count that is negative or too large shifts everything out
  eq, ne, lt, le,                     // give bool
  select,                             // (bool, a, b)
  cast, bitcast,                      // from the operand's type to the result's
  // Floats, and exact. In fmin and fmax, NaN loses.
  div, fmin, fmax, fma, sqrt, floor, ceil, trunc, rint, copysign, fmod,
  // Floats, within a few ULP. pow also takes integers, where a negative exponent gives 1/x^n
  // truncated.
  pow, exp, exp2, expm1, log, log2, log10, log1p, sin, cos, tan, asin, acos, atan, atan2,
  sinh, cosh, tanh, asinh, acosh, atanh, erf, erfc, cbrt, hypot,

  constant,  // immediate: the bits
  // What is known of a run's arrays, as i64. See `port_axis`.
  extent, stride,
  length,  // of a compress result

  // Users' own code: see core/ir/native/native_op.h. `argument` occurs only in a `Program`.
  call, any_index, argument, callback,

  // Loops: see core/ir/loop.h. The last three occur only in a `Program`.
  loop_round, loop_state, loop_result, loop_exit, loop_next, loop_end,

  // Arrays, before planning. See core/ir/expr.h and core/ir/window.h.
  input, parameter, iota, window, view, gather, reshape, reduce, bincount,
  scan, sort, ranked, top, compress,
  recurrence,  // see core/ir/recurrence.h

  // Elements, after planning. See core/ir/scalar/program.h.
  coordinate, size, read, load, carried,
  shuffle,  // its operand, as the lane `immediate` further on has it
  min_halves, max_halves,  // of two u32, each taken as two u16
};
// clang-format on

enum class PrimKind : std::uint8_t {
  arithmetic,  // on any numbers
  bitwise,
  comparison,
  choice,
  conversion,
  exact_float,
  function,  // of floats; its result may differ by a few ULP between devices
  native,    // a user's function, of any types, which only a kernel can compute
  constant,
  size,  // follows from a run's shapes
  loop,
  source,     // an array that is made from no other
  index,      // positions for a view to read
  view,       // elements of its first operand, at other positions
  reduction,  // a kernel accumulates it
  algorithm,  // a step of its own computes it
  element,    // what a kernel or a host task is given
};

inline constexpr int any_count = -1;

struct PrimInfo {
  Prim prim;
  std::string_view name;
  PrimKind kind;
  int operands;
  std::string_view symbol = {};  // in the expression language
  bool commutes = false;         // in its first two operands
};

// clang-format off
inline constexpr PrimInfo primitive_table[] = {
  {Prim::add,        "add",        PrimKind::arithmetic,  2, "+", true},
  {Prim::sub,        "sub",        PrimKind::arithmetic,  2, "-"},
  {Prim::mul,        "mul",        PrimKind::arithmetic,  2, "*", true},
  {Prim::floor_div,  "floor_div",  PrimKind::arithmetic,  2, "//"},
  {Prim::mod,        "mod",        PrimKind::arithmetic,  2, "%"},
  {Prim::neg,        "neg",        PrimKind::arithmetic,  1, "-"},
  {Prim::abs,        "abs",        PrimKind::arithmetic,  1},
  {Prim::min,        "min",        PrimKind::arithmetic,  2, "", true},
  {Prim::max,        "max",        PrimKind::arithmetic,  2, "", true},
  {Prim::bit_and,    "bit_and",    PrimKind::bitwise,     2, "&", true},
  {Prim::bit_or,     "bit_or",     PrimKind::bitwise,     2, "|", true},
  {Prim::bit_xor,    "bit_xor",    PrimKind::bitwise,     2, "^", true},
  {Prim::bit_not,    "bit_not",    PrimKind::bitwise,     1, "~"},
  {Prim::shl,        "shl",        PrimKind::bitwise,     2, "<<"},
  {Prim::shr,        "shr",        PrimKind::bitwise,     2, ">>"},
  {Prim::eq,         "eq",         PrimKind::comparison,  2, "==", true},
  {Prim::ne,         "ne",         PrimKind::comparison,  2, "!=", true},
  {Prim::lt,         "lt",         PrimKind::comparison,  2, "<"},
  {Prim::le,         "le",         PrimKind::comparison,  2, "<="},
  {Prim::select,     "select",     PrimKind::choice,      3},
  {Prim::cast,       "cast",       PrimKind::conversion,  1},
  {Prim::bitcast,    "bitcast",    PrimKind::conversion,  1},
  {Prim::div,        "div",        PrimKind::exact_float, 2, "/"},
  {Prim::fmin,       "fmin",       PrimKind::exact_float, 2, "", true},
  {Prim::fmax,       "fmax",       PrimKind::exact_float, 2, "", true},
  {Prim::fma,        "fma",        PrimKind::exact_float, 3, "", true},
  {Prim::sqrt,       "sqrt",       PrimKind::exact_float, 1},
  {Prim::floor,      "floor",      PrimKind::exact_float, 1},
  {Prim::ceil,       "ceil",       PrimKind::exact_float, 1},
  {Prim::trunc,      "trunc",      PrimKind::exact_float, 1},
  {Prim::rint,       "rint",       PrimKind::exact_float, 1},
  {Prim::copysign,   "copysign",   PrimKind::exact_float, 2},
  {Prim::fmod,       "fmod",       PrimKind::exact_float, 2},
  {Prim::pow,        "pow",        PrimKind::function,    2},
  {Prim::exp,        "exp",        PrimKind::function,    1},
  {Prim::exp2,       "exp2",       PrimKind::function,    1},
  {Prim::expm1,      "expm1",      PrimKind::function,    1},
  {Prim::log,        "log",        PrimKind::function,    1},
  {Prim::log2,       "log2",       PrimKind::function,    1},
  {Prim::log10,      "log10",      PrimKind::function,    1},
  {Prim::log1p,      "log1p",      PrimKind::function,    1},
  {Prim::sin,        "sin",        PrimKind::function,    1},
  {Prim::cos,        "cos",        PrimKind::function,    1},
  {Prim::tan,        "tan",        PrimKind::function,    1},
  {Prim::asin,       "asin",       PrimKind::function,    1},
  {Prim::acos,       "acos",       PrimKind::function,    1},
  {Prim::atan,       "atan",       PrimKind::function,    1},
  {Prim::atan2,      "atan2",      PrimKind::function,    2},
  {Prim::sinh,       "sinh",       PrimKind::function,    1},
  {Prim::cosh,       "cosh",       PrimKind::function,    1},
  {Prim::tanh,       "tanh",       PrimKind::function,    1},
  {Prim::asinh,      "asinh",      PrimKind::function,    1},
  {Prim::acosh,      "acosh",      PrimKind::function,    1},
  {Prim::atanh,      "atanh",      PrimKind::function,    1},
  {Prim::erf,        "erf",        PrimKind::function,    1},
  {Prim::erfc,       "erfc",       PrimKind::function,    1},
  {Prim::cbrt,       "cbrt",       PrimKind::function,    1},
  {Prim::hypot,      "hypot",      PrimKind::function,    2},
  {Prim::constant,   "constant",   PrimKind::constant,    0},
  {Prim::extent,     "extent",     PrimKind::size,        0},
  {Prim::stride,     "stride",     PrimKind::size,        0},
  {Prim::length,     "length",     PrimKind::size,        1},
  {Prim::call,       "call",       PrimKind::native,      any_count},
  {Prim::any_index,  "any_index",  PrimKind::element,     0},
  {Prim::argument,   "argument",   PrimKind::element,     any_count},
  {Prim::callback,   "callback",   PrimKind::algorithm,   any_count},
  {Prim::loop_round, "loop_round", PrimKind::loop,        any_count},
  {Prim::loop_state, "loop_state", PrimKind::loop,        any_count},
  {Prim::loop_result, "loop_result", PrimKind::loop,        any_count},
  {Prim::loop_exit,  "loop_exit",  PrimKind::loop,        any_count},
  {Prim::loop_next,  "loop_next",  PrimKind::loop,        any_count},
  {Prim::loop_end,   "loop_end",   PrimKind::loop,        any_count},
  {Prim::input,      "input",      PrimKind::source,      0},
  {Prim::parameter,  "parameter",  PrimKind::source,      0},
  {Prim::iota,       "iota",       PrimKind::source,      0},
  {Prim::window,     "window",     PrimKind::index,       5},
  {Prim::view,       "view",       PrimKind::view,        any_count},
  {Prim::gather,     "gather",     PrimKind::view,        any_count},
  {Prim::reshape,    "reshape",    PrimKind::view,        1},
  {Prim::reduce,     "reduce",     PrimKind::reduction,   any_count},
  {Prim::bincount,   "bincount",   PrimKind::reduction,   any_count},
  {Prim::scan,       "scan",       PrimKind::algorithm,   1},
  {Prim::sort,       "sort",       PrimKind::algorithm,   1},
  {Prim::ranked,     "ranked",     PrimKind::algorithm,   2},
  {Prim::top,        "top",        PrimKind::algorithm,   1},
  {Prim::compress,   "compress",   PrimKind::algorithm,   2},
  {Prim::recurrence, "recurrence", PrimKind::algorithm,   any_count},
  {Prim::coordinate, "coordinate", PrimKind::element,     0},
  {Prim::size,       "size",       PrimKind::element,     0},
  {Prim::read,       "read",       PrimKind::element,     0},
  {Prim::load,       "load",       PrimKind::element,     1},
  {Prim::carried,    "carried",    PrimKind::element,     0},
  {Prim::shuffle,    "shuffle",    PrimKind::element,     1},
  {Prim::min_halves, "min_halves", PrimKind::element,     2},
  {Prim::max_halves, "max_halves", PrimKind::element,     2},
};
// clang-format on

constexpr const PrimInfo& info_of(Prim prim) {
  return primitive_table[static_cast<std::size_t>(prim)];
}

static_assert(
    [] {
      for (const PrimInfo& row : primitive_table) {
        if (&info_of(row.prim) != &row) return false;
      }
      return true;
    }(),
    "the rows must follow the order of Prim");

constexpr std::string_view name_of(Prim prim) { return info_of(prim).name; }
constexpr PrimKind kind_of(Prim prim) { return info_of(prim).kind; }

constexpr bool is_approximate(Prim prim) { return kind_of(prim) == PrimKind::function; }
constexpr bool is_comparison(Prim prim) { return kind_of(prim) == PrimKind::comparison; }
constexpr bool is_algorithm(Prim prim) { return kind_of(prim) == PrimKind::algorithm; }

// Whether it needs all of its operand before anything can read its result.
constexpr bool is_whole_array_step(Prim prim) {
  return kind_of(prim) == PrimKind::reduction || is_algorithm(prim);
}

constexpr bool is_elementwise(Prim prim) {
  switch (kind_of(prim)) {
    case PrimKind::arithmetic:
    case PrimKind::bitwise:
    case PrimKind::comparison:
    case PrimKind::choice:
    case PrimKind::conversion:
    case PrimKind::exact_float:
    case PrimKind::function:
    case PrimKind::native: return true;
    default: return false;
  }
}

// The immediate of `extent` and `stride`. Ports are a graph's inputs, then its outputs.
constexpr Word port_axis(std::size_t port, std::size_t axis) { return port << 8U | axis; }
constexpr std::size_t port_of(Word immediate) { return immediate >> 8U; }
constexpr std::size_t axis_of(Word immediate) { return immediate & 0xFFU; }

}  // namespace perch
