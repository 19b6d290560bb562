#pragma once
#include "core/graph/op.h"

namespace perch::ops {

// Maps values to unsigned keys of the same width and order, with every NaN last, and back.
class SortKeys {
 public:
  explicit SortKeys(Type values);

  // Whether `sort_rows` takes the values as they are, and the type in which it takes their keys.
  [[nodiscard]] bool is_wide() const { return size_of(type_) >= 4; }
  [[nodiscard]] Type wide_type() const { return size_of(type_) == 8 ? Type::u64 : Type::u32; }
  [[nodiscard]] Expr key_of(const Expr& x) const;
  // These take keys of any width that holds them.
  [[nodiscard]] Expr value_of(const Expr& key) const;
  [[nodiscard]] Expr is_number(const Expr& key) const;
  // As `key_of`, with one key for all NaNs.
  [[nodiscard]] Expr plain_key_of(const Expr& x) const;

 private:
  [[nodiscard]] Expr bits(const Expr& near, Word value) const;

  Type type_;
  Type bits_;
  Word top_;
  Word mantissa_;  // its mask, which is also how many NaNs have each sign
};

}  // namespace perch::ops
