#pragma once
#include "core/ir/expr.h"

// A window is an index that stays near the element's own position:
//
//   border(position * step + offset),  with low <= offset <= high
//
// Views and lookups turn each such index into one as they are made, however it was written. So a
// slice, `x[index(x, 0) - 1]` and a filter's taps are all the same to what comes later.
namespace perch {

// What an index past either end of `a b c d` reads. The names are SciPy's.
enum class Border : std::uint8_t {
  inside,   // there is no such index
  nearest,  // a a | a b c d | d d
  reflect,  // b a | a b c d | d c
  mirror,   // c b | a b c d | c b
  wrap,     // c d | a b c d | a b
};

[[nodiscard]] std::string_view name_of(Border border);

// The parts of a `window` node. The bounds hold where `position * step` is within the extent.
struct Window {
  Expr position;  // an iota
  std::int64_t step = 1;
  Expr offset;  // i64; it may follow a loop's round, the data, or the position itself
  Size low;
  Size high;
  Expr extent;  // of the axis that is read
  Border border = Border::inside;
};

[[nodiscard]] Expr make_window(const Window& parts, Type type = Type::i64);
[[nodiscard]] Window parts_of_window(ExprPool& pool, const ExprNode& node);

// The integer `index`, brought into [0, extent) by `border`, as a window of `type`. Nothing if it
// does not stay near a position. An index that is just a position within the extent stays as it is.
[[nodiscard]] Expr as_window(const Expr& index, const Size& extent, Border border,
                             Type type = Type::i64);

// Any i64 `index`, brought into [0, extent) by `border`, as arithmetic.
[[nodiscard]] Expr within(const Expr& index, const Expr& extent, Border border);

// The window's index as arithmetic, with `position`, `offset` and `extent` in place of its own.
[[nodiscard]] Expr index_of(const Window& window, const Expr& position, const Expr& offset,
                            const Expr& extent);

}  // namespace perch
