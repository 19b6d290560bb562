#pragma once
#include "planner/plan/plan.h"

namespace perch::estimate {

// What a GPU's thread executes. Each instruction is issued, and some also take a narrower unit.
struct Instructions {
  double issued = 0;
  double integer = 0;  // also comparisons, selections and extremes of floats
  double f64 = 0;
  double special = 0;  // conversions, reciprocals, and the seeds of functions
  double moves = 0;    // turns of the unit that loads, stores and shuffles; a turn moves a word

  Instructions& operator+=(const Instructions& other);
  friend Instructions operator+(Instructions a, const Instructions& b) { return a += b; }
  friend Instructions operator*(double times, const Instructions& each) {
    return {times * each.issued, times * each.integer, times * each.f64, times * each.special,
            times * each.moves};
  }
};

inline constexpr Instructions plain_instruction{.issued = 1};
inline constexpr Instructions integer_instruction{.issued = 1, .integer = 1};
inline constexpr Instructions f64_instruction{.issued = 1, .f64 = 1};
inline constexpr Instructions special_instruction{.issued = 1, .special = 1};
inline constexpr Instructions move_instruction{.issued = 1, .moves = 1};

// What the compiler makes of an elementwise primitive whose operands have `type`.
[[nodiscard]] Instructions operation(Prim prim, Type type);
[[nodiscard]] Instructions conversion(Type from, Type to);
// Of any instruction of a program, but for `read` and `load`, which depend on the schedule.
[[nodiscard]] Instructions instructions_of(const Program& program, const Instruction& step);

// The parts of a combiner, on terms of `type`.
[[nodiscard]] Instructions adding(Combiner combiner, Type type);
[[nodiscard]] Instructions merging(Combiner combiner, Type type);
[[nodiscard]] Instructions finishing(Combiner combiner, Type type);

}  // namespace perch::estimate
