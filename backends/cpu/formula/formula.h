#pragma once
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "backends/cpu/formula/grid.h"

namespace perch::cpu {

// What a value changes with.
struct Varies {
  bool by_row = false;
  bool by_column = false;
  bool by_run = false;  // it follows from what is in memory

  [[nodiscard]] bool by_element() const { return by_row && by_column; }
};

// What a formula has besides `constant`, `coordinate`, `load` and the elementwise primitives. They
// borrow primitives that no kernel has.
//
// (start, place): a load from their sum. Both are i64. Only the start changes with the row, and
// only the place with the column.
inline constexpr Prim row_load = Prim::view;
// (address, count): so many bytes from an i32 address that counts bytes, as a u32.
inline constexpr Prim word_load = Prim::gather;
// (samples, weight, sum): `fma`, but the sum as it is where the weight is 0.
inline constexpr Prim optional_fma = Prim::reduce;

// That an i32 lies within bounds.
struct Check {
  Register value = no_register;
  std::int64_t low = 0;
  std::int64_t high = 0;
};

// One way to compute what a kernel stores.
struct Variant {
  // For each group of stores, its channels. It has one if they have been merged into the columns.
  std::vector<std::vector<Register>> results;
  Register when = no_register;  // a bool for each row, unless it serves all
  std::vector<Check> checks;    // it serves only blocks that pass these

  // The results, and then the values that are checked.
  [[nodiscard]] std::vector<Register> roots() const;
};

// A kernel's body for one grid, with no loops, sizes or accesses left. Equal values are one.
class Formula {
 public:
  explicit Formula(Grid own_grid) : grid(std::move(own_grid)) {}

  Register add(Instruction instruction);
  Register integer(std::int64_t value, Type type = Type::i64) {
    return add({.type = type, .immediate = convert(to_word(value), Type::i64, type)});
  }
  Register binary(Prim prim, Register a, Register b) {
    return add({prim, is_comparison(prim) ? Type::boolean : code_[a].type, {a, b, no_register}});
  }
  Register cast(Register value, Type type) {
    return add({Prim::cast, type, {value, no_register, no_register}});
  }
  // Replaces each value of `variant` in turn with what `replace` gives for it. That is also given
  // its instruction, whose operands have been replaced.
  void rewrite(Variant& variant,
               const std::function<Register(Register, const Instruction&)>& replace);

  [[nodiscard]] const Program& code() const { return code_; }
  [[nodiscard]] const Instruction& operator[](Register id) const { return code_[id]; }
  [[nodiscard]] Varies varies(Register id) const { return varies_[id]; }
  [[nodiscard]] std::optional<std::int64_t> integer_in(Register id) const;
  // An integer as some other value, and a constant that is added to that.
  [[nodiscard]] std::pair<Register, std::int64_t> without_offset(Register id) const;
  // What `roots` follow from, with themselves, in order.
  [[nodiscard]] std::vector<Register> ancestors(std::span<const Register> roots) const;

  Grid grid;
  std::vector<Variant> variants{1};  // the first that serves is taken, and the last serves all

 private:
  // Of an i64 that follows from positions by sums and products.
  struct Bounds {
    std::int64_t low = 0;
    std::int64_t high = 0;
  };

  [[nodiscard]] std::optional<Bounds> bounds_of(const Instruction& instruction) const;
  [[nodiscard]] std::optional<Register> settled_by_bounds(const Instruction& instruction);
  [[nodiscard]] Register unclamped(Register id, double highest) const;
  [[nodiscard]] std::optional<Register> simplified(const Instruction& instruction);

  Program code_;
  std::vector<Varies> varies_;
  std::vector<std::optional<Bounds>> bounds_;
  std::map<std::tuple<Prim, Type, std::array<Register, 3>, Word>, Register> known_;
};

// An instruction's operands as a `Loop` takes them: the last stands for any that it lacks.
[[nodiscard]] inline std::array<Register, 3> three_operands(const Instruction& instruction) {
  auto [a, b, c] = instruction.args;
  if (b == no_register) b = a;
  return {a, b, c == no_register ? b : c};
}

}  // namespace perch::cpu
