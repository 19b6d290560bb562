#pragma once
#include <array>
#include <vector>

#include "backends/cpu/formula/formula.h"

namespace perch::cpu {

// The columns from `low` to `high` past the last. They may lie outside the grid.
struct Reach {
  std::int32_t low = INT32_MAX;
  std::int32_t high = INT32_MIN;

  [[nodiscard]] bool empty() const { return high < low; }
  [[nodiscard]] std::int32_t extra() const { return high - low; }
  void include(Reach other, std::int32_t shift = 0) {
    *this = {std::min(low, other.low + shift), std::max(high, other.high + shift)};
  }
  auto operator<=>(const Reach&) const = default;  // NOLINT(modernize-use-nullptr)
};

// A value for each column, which is the same in every row.
struct ColumnTable {
  Type type = Type::i64;
  Reach reach{0, 0};
  std::vector<std::byte> entries;
  Register source = no_register;  // in the formula, if each run computes the entries
};

// A term's elements, from `shift` columns on.
struct Shifted {
  Register term = no_register;
  std::int32_t shift = 0;

  auto operator<=>(const Shifted&) const = default;  // NOLINT(modernize-use-nullptr)
};

// Something that has a value in each column of a row. Values of a formula that differ only by a
// shift along the row are one term, so neighbours share their work.
struct Term {
  enum class Kind : std::uint8_t {
    scalar,  // the formula's register `immediate`, which is the same in all columns
    table,   // number `immediate`
    fetch,   // from operand `immediate`. args are the row's start and the table of places
    pass,    // `prim` on `args`. A load is from operand `immediate`
  };

  Kind kind = Kind::pass;
  Prim prim = Prim::constant;
  Type type = Type::i64;
  std::array<Shifted, 3> args{};
  Word immediate = 0;

  auto operator<=>(const Term&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct RowTerms {
  std::vector<Term> terms;   // operands come first
  std::vector<Reach> reach;  // where each is needed. The kernel itself reads no other column
  std::vector<ColumnTable> tables;
  std::vector<std::vector<Shifted>> roots;  // of each variant
  std::vector<Register> conditions;         // the scalar that says when, if it has one
};

[[nodiscard]] RowTerms find_terms(const Formula& formula, const LoopSet& loops);

}  // namespace perch::cpu
