#pragma once
#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "backends/cpu/simd/loop_set.h"
#include "planner/plan/kernel.h"

namespace perch::cpu {

// The registers that the letters of a form stand for.
class Match {
 public:
  Match() { registers_.fill(no_register); }

  Register& operator[](char letter) { return registers_[letter - 'A']; }
  Register operator[](char letter) const { return registers_[letter - 'A']; }

 private:
  std::array<Register, 'z' - 'A' + 1> registers_;
};

// One loop, and its operands, in place of several instructions.
struct IdiomMatch {
  Operation operation;
  std::array<Register, 3> args{};
};

// Finds forms in a kernel's body. A form is an expression in prefix notation, such as
// "min max mul a b 0 K". Its words are:
//
//   a primitive    which must be needed nowhere else, and cost as much where the form is computed
//   again          what follows, though other forms may need it too
//   a type         a cast to it, likewise
//   a small letter any value
//   a capital      any constant but NaN and -0
//   small          what follows, if it has been clamped to well within an i32
//   0, -1, inf     that constant
class Matcher {
 public:
  explicit Matcher(const Kernel& kernel);

  [[nodiscard]] std::optional<Match> match(std::string_view form, Register root) const;
  // The first that matches.
  [[nodiscard]] std::optional<IdiomMatch> find_idiom(std::span<const Idiom> idioms,
                                                     Register root) const;

  [[nodiscard]] bool is_used_once(Register id) const { return uses_[id] == 1; }
  // Whether it is the same for all elements and rounds.
  [[nodiscard]] bool is_uniform(Register id) const { return uniform_[id]; }

 private:
  [[nodiscard]] bool is_small(Register id) const;
  bool take(std::string_view& form, Register id, Register root, Match& match) const;
  bool take_operands(std::string_view& form, const std::array<Register, 3>& args, Register root,
                     Match& match) const;

  const Program& body_;
  std::vector<std::int32_t> uses_;
  std::vector<bool> is_kept_;  // whether it is computed whichever forms take it in
  std::vector<bool> uniform_;
  std::vector<Register> loops_;  // the round of the loop that each is in, if any
};

// The registers that a kernel's stores, accumulators and histograms read, in that order.
[[nodiscard]] std::vector<Register> results_of(const Kernel& kernel);

}  // namespace perch::cpu
