#pragma once
#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/ir/scalar/ids.h"

namespace perch {

// An integer that follows from the sizes of a run and from the GPU, such as a number of blocks. It
// is written once, as ordinary arithmetic: the library evaluates it, and an exported file prints
// it.
class GridFormula {
 public:
  enum class Kind : std::uint8_t {
    constant,
    size,
    multiprocessors,
    add,
    subtract,
    multiply,
    divide,  // gives 0 for a divisor of 0
    min,
    max,
    greater,
    select,
  };

  GridFormula(std::int64_t constant) : number_(constant) {}
  GridFormula(SizeId) = delete;  // see `size`
  [[nodiscard]] static GridFormula size(SizeId id) { return {Kind::size, {}, id}; }
  [[nodiscard]] static GridFormula multiprocessors() { return {Kind::multiprocessors, {}}; }

  using Ref = const GridFormula&;
  friend GridFormula operator+(Ref a, Ref b) { return {Kind::add, {a, b}}; }
  friend GridFormula operator-(Ref a, Ref b) { return {Kind::subtract, {a, b}}; }
  friend GridFormula operator*(Ref a, Ref b) { return {Kind::multiply, {a, b}}; }
  friend GridFormula operator/(Ref a, Ref b) { return {Kind::divide, {a, b}}; }
  friend GridFormula operator%(Ref a, Ref b) { return a - a / b * b; }
  friend GridFormula operator>(Ref a, Ref b) { return {Kind::greater, {a, b}}; }
  friend GridFormula min(Ref a, Ref b) { return {Kind::min, {a, b}}; }
  friend GridFormula max(Ref a, Ref b) { return {Kind::max, {a, b}}; }
  friend GridFormula where(Ref condition, Ref a, Ref b) {
    return {Kind::select, {condition, a, b}};
  }
  // The groups of `size` that it takes to hold `items`.
  friend GridFormula groups_of(Ref size, Ref items) { return (items + size - 1) / size; }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::int64_t number() const { return number_; }  // a constant, or a SizeId
  [[nodiscard]] const std::vector<GridFormula>& args() const { return args_; }

  // `size_of(id)` gives a register of the plan's size program.
  template <class SizeOf>
  [[nodiscard]] std::int64_t value(const SizeOf& size_of, std::int64_t multiprocessors) const {
    const auto arg = [&](std::size_t at) { return args_[at].value(size_of, multiprocessors); };
    switch (kind_) {
      case Kind::constant: break;
      case Kind::size: return size_of(static_cast<SizeId>(number_));
      case Kind::multiprocessors: return multiprocessors;
      case Kind::add: return arg(0) + arg(1);
      case Kind::subtract: return arg(0) - arg(1);
      case Kind::multiply: return arg(0) * arg(1);
      case Kind::divide: {
        const std::int64_t divisor = arg(1);
        return divisor == 0 ? 0 : arg(0) / divisor;
      }
      case Kind::min: return std::min(arg(0), arg(1));
      case Kind::max: return std::max(arg(0), arg(1));
      case Kind::greater: return arg(0) > arg(1) ? 1 : 0;
      case Kind::select: return arg(0) != 0 ? arg(1) : arg(2);
    }
    return number_;
  }

 private:
  GridFormula(Kind kind, std::vector<GridFormula> args, std::int64_t number = 0)
      : kind_(kind), number_(number), args_(std::move(args)) {}

  Kind kind_ = Kind::constant;
  std::int64_t number_;
  std::vector<GridFormula> args_;
};

}  // namespace perch
