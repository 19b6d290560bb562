// Views, lookups and whole-array steps.
#include <algorithm>

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/ir/expr.h"
#include "core/ir/window.h"

namespace perch {
namespace {

Expr array_node(Prim prim, Type type, const std::vector<Expr>& operands, Shape shape,
                Word immediate = 0) {
  if (shape.size() > max_rank) fail(fmt::format("an array can have at most {} axes", max_rank));
  ExprNode node{prim, type, {}, immediate, std::move(shape)};
  for (const Expr& operand : operands) node.args.push_back(operand.id());
  return {operands[0].pool(), operands[0].pool().add(std::move(node))};
}

// The result is as untyped as `x` is, so that an entry of an untyped vector stays a plain number.
Expr selection(Prim prim, const Expr& x, const std::vector<Expr>& indices, const Shape& shape) {
  if (indices.size() != x.rank()) {
    fail_shape(fmt::format("an array of shape {} takes {} indices, not {}", sample_of(x.shape()),
                           x.rank(), indices.size()));
  }
  std::vector<Expr> operands{x};
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    const Expr& index = indices[axis];
    const bool is_settled = index.node().prim == Prim::iota || index.node().prim == Prim::window;
    const Expr near =
        is_settled ? index : as_window(index, x.shape()[axis], Border::inside, index.type());
    operands.push_back(near ? near : index);
  }
  return {x.pool(), array_node(prim, x.type(), operands, shape).id(), x.untyped()};
}

Expr kept_where(const Expr& x, const Expr& mask, Kept kept) {
  ExprPool& pool = x.pool();
  const Expr keep = broadcast_to(cast(mask, Type::boolean), x.shape());
  // The length is named after the mask, so arrays that share a mask are known to match.
  const ExprId most = x.shape()[0].id(pool);
  const ExprId length = pool.add({.prim = Prim::length,
                                  .args = {most},
                                  .immediate = static_cast<Word>(keep.id()),
                                  .sample = pool[most].sample});
  return array_node(Prim::compress, x.type(), {x, keep}, {Size(pool, length)}, to_word(kept));
}

}  // namespace

Expr iota(ExprPool& pool, const Shape& shape, std::size_t axis) {
  return {pool, pool.add({Prim::iota, Type::i64, {}, axis, shape})};
}

Expr remap(const Expr& x, const std::vector<Expr>& indices, const Shape& shape) {
  return selection(Prim::view, x, indices, shape);
}

Expr gather(const Expr& x, const std::vector<Expr>& indices) {
  Shape shape;
  for (const Expr& index : indices) shape = broadcast_shapes(shape, index.shape());
  return selection(Prim::gather, x, indices, shape);
}

Expr clamp_index(const Expr& index, const Size& extent) {
  const Type type = index.type();
  if (!is_integer(type)) {
    fail(fmt::format("an index must be an integer, but this is {}", type),
         "cast it, as in t[i32(x)], or interpolate with lut1d.");
  }
  const bool narrow = extent.is_fixed() && extent.sample() <= highest_of(Type::i32);
  const Type address = narrow ? Type::i32 : Type::i64;
  if (const Expr near = as_window(index, extent, Border::nearest, address)) return near;
  // An index of up to 32 bits stays that narrow, whatever the extent.
  const bool is_short = promote(type, Type::i32) == Type::i32;
  const Type result = is_short ? Type::i32 : address;
  Expr clamped = cast(index, type == Type::u64 ? type : promote(type, result));
  if (is_signed_integer(type)) clamped = maximum(clamped, 0);
  if (!extent.is_fixed() || extent.sample() <= highest_of(type)) {
    const Size last = maximum(extent - 1, Size(0));
    clamped = minimum(clamped, is_short ? minimum(last, Size(highest_of(result))) : last);
  }
  return cast(clamped, result);
}

Expr broadcast_to(const Expr& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  if (x.rank() > shape.size() || !same(broadcast_shapes(shape, x.shape()), shape)) {
    fail_shape(fmt::format("the shape {} does not broadcast to {}", sample_of(x.shape()),
                           sample_of(shape)));
  }
  std::vector<Expr> indices;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    const std::size_t target = shape.size() - x.rank() + axis;
    indices.push_back(is_stretched(x.shape()[axis], shape[target]) ? number(x.pool(), 0)
                                                                   : iota(x.pool(), shape, target));
  }
  return remap(x, indices, shape);
}

Expr reshape(const Expr& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  if (!same(element_count(x.shape()), element_count(shape))) {
    fail_shape(fmt::format("an array of shape {} cannot be reshaped to {}", sample_of(x.shape()),
                           sample_of(shape)));
  }
  return {x.pool(), array_node(Prim::reshape, x.type(), {x}, shape).id(), x.untyped()};
}

Expr stored(const Expr& x) { return array_node(Prim::reshape, x.type(), {x}, x.shape(), 1); }

bool is_stored(const ExprNode& node) { return node.prim == Prim::reshape && node.immediate == 1; }

Expr reduce(const Expr& x, Reduction reduction, const Expr& mask) {
  const Type term = x.type() == Type::boolean ? Type::u8 : promote(x.type(), x.type());
  std::vector<Expr> operands{cast(x, term)};
  if (mask) operands.push_back(broadcast_to(cast(mask, Type::boolean), x.shape()));
  Shape kept;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if ((reduction.axes >> axis & 1U) == 0) kept.push_back(x.shape()[axis]);
  }
  const Word axes = reduction.axes & ((1U << x.rank()) - 1);
  const Word immediate = to_word(reduction.ddof) << 32U | to_word(reduction.unfinished) << 16U |
                         axes << 8U | to_word(reduction.statistic);
  if (reduction.unfinished) {
    const std::size_t bytes = info_of(info_of(reduction.statistic).combiner).partial_bytes;
    kept.emplace_back(static_cast<std::int64_t>(bytes / sizeof(Word)));
  }
  const Type type = reduction.unfinished ? Type::i64 : result_type(reduction.statistic, x.type());
  return array_node(Prim::reduce, type, operands, kept, immediate);
}

Reduction reduction_of(const ExprNode& node) {
  return {from_word<Statistic>(node.immediate), from_word<std::uint8_t>(node.immediate >> 8U),
          from_word<std::int32_t>(node.immediate >> 32U), from_word<bool>(node.immediate >> 16U)};
}

Expr count_bins(const Expr& bin, std::int64_t bins) {
  return array_node(Prim::bincount, Type::i64, {cast(bin, Type::i32)}, {bins},
                    to_word(Combiner::sum));
}

Expr combine_bins(const Expr& bin, const Expr& values, Combiner combiner, std::int64_t bins) {
  const Shape shape = broadcast_shapes(bin.shape(), values.shape());
  return array_node(Prim::bincount, Type::u64,
                    {broadcast_to(cast(bin, Type::i32), shape), broadcast_to(values, shape)},
                    {bins}, to_word(combiner));
}

Expr scan_rows(const Expr& x, Combiner combiner) {
  if (!info_of(combiner).primitive) {
    fail(fmt::format("there is no scan by {}", info_of(combiner).name));
  }
  return array_node(Prim::scan, x.type(), {x}, x.shape(), to_word(combiner));
}

Combiner combiner_of(const ExprNode& node) {
  return node.prim != Prim::reduce ? from_word<Combiner>(node.immediate)
                                   : info_of(reduction_of(node).statistic).combiner;
}

Expr sort_rows(const Expr& x) { return array_node(Prim::sort, x.type(), {x}, x.shape()); }

Expr ranked_in_rows(const Expr& x, const Expr& ranks) {
  return array_node(Prim::ranked, x.type(), {x, cast(ranks, Type::i64)}, ranks.shape());
}

Expr top_of_rows(const Expr& x, std::int64_t count) {
  Shape shape = x.shape();
  shape.back() = count;
  return array_node(Prim::top, Type::i64, {x}, shape);
}

Expr compress(const Expr& x, const Expr& mask) { return kept_where(x, mask, Kept::any); }

Expr first_entries(const Expr& x, const Expr& count, std::int64_t least) {
  return kept_where(x, iota(x.pool(), x.shape(), 0) < count,
                    least > 0 ? Kept::some_first : Kept::first);
}

}  // namespace perch
