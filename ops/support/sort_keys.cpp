#include "ops/support/sort_keys.h"

namespace perch::ops {
namespace {

Word mantissa_mask(Type type) {
  if (!is_float(type)) return 0;
  if (type == Type::bf16) return (Word{1} << 7U) - 1;
  return (Word{1} << (type == Type::f16 ? 10U : type == Type::f32 ? 23U : 52U)) - 1;
}

}  // namespace

SortKeys::SortKeys(Type values)
    : type_(values),
      bits_(unsigned_of_size(size_of(values))),
      top_(Word{1} << (8 * size_of(values) - 1)),
      mantissa_(mantissa_mask(values)) {}

Expr SortKeys::bits(const Expr& near, Word value) const {
  return {near.pool(), near.pool().constant(bits_, value)};
}

Expr SortKeys::key_of(const Expr& x) const {
  if (is_signed_integer(type_)) return cast(x, bits_) ^ bits(x, top_);
  if (!is_float(type_)) return cast(x, bits_);
  const std::size_t bytes = size_of(type_);
  const Expr raw = bitcast(x, bytes == 2 ? Type::i16 : bytes == 4 ? Type::i32 : Type::i64);
  const Expr flips = cast(raw >> (8 * bytes - 1), bits_) | bits(x, top_);
  // The subtraction wraps the negative NaNs around, to above the positive ones.
  return (cast(raw, bits_) ^ flips) - bits(x, mantissa_);
}

Expr SortKeys::value_of(const Expr& key) const {
  const Expr top = bits(key, top_);
  const Expr own = cast(key, bits_) + bits(key, mantissa_);
  if (!is_float(type_)) return cast(is_signed_integer(type_) ? own ^ top : own, type_);
  const Expr flipped = ~own;
  return bitcast(where(own < top, flipped, own ^ top), type_);
}

Expr SortKeys::is_number(const Expr& key) const {
  if (!is_float(type_)) return truth(key.pool(), true);
  return key <= ~bits(key, 2 * mantissa_);
}

Expr SortKeys::plain_key_of(const Expr& x) const {
  const Expr key = key_of(x);
  return where(is_number(key), key, ~bits(x, mantissa_));
}

}  // namespace perch::ops
