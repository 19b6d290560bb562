#pragma once
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "perch/detail/release.hpp"

namespace perch {

namespace detail {

/// A change here, or to `OpDefinition`, needs a new `plugin_interface`.
struct Term {
  enum class Kind { integer, real, boolean, text, name, source, call, keyword, list, slice, field };

  Kind kind = Kind::source;
  std::string text{};
  std::vector<std::shared_ptr<const Term>> items{};
  std::int64_t integer = 0;
  double real = 0;
};

}  // namespace detail

/// An expression of the pipeline language, written with C++ operators. It only records what was
/// written: types, shapes and names are checked by the pipeline. Operators mean what they do in a
/// pipeline file, so `/` gives a float and `%` has the divisor's sign. Copies are cheap.
class Formula {
  using Kind = detail::Term::Kind;

 public:
  /// `None`.
  Formula() : Formula(Kind::source, "None", {}) {}
  /// An untyped number, which takes the type of what it meets.
  template <class Number>
  requires std::is_arithmetic_v<Number> Formula(Number number) : Formula(term_of(number)) {}
  /// Text for an option, such as a method's name.
  Formula(const char* text) : Formula(Kind::text, text, {}) {}

  /// An expression as a pipeline file would have it.
  [[nodiscard]] static Formula parse(std::string source) {
    return {Kind::source, std::move(source), {}};
  }
  [[nodiscard]] static Formula list(const std::vector<Formula>& items) {
    return {Kind::list, {}, items};
  }
  /// `start:stop:step` and `...`, for subscripts.
  [[nodiscard]] static Formula slice(const Formula& start = {}, const Formula& stop = {},
                                     const Formula& step = {}) {
    return {Kind::slice, {}, {start, stop, step}};
  }
  [[nodiscard]] static Formula ellipsis() { return parse("..."); }

  /// `t[i]`, and `t[{i, j}]` for several axes.
  Formula operator[](const Formula& index) const { return (*this)[{index}]; }
  Formula operator[](std::initializer_list<Formula> key) const {
    return of("subscript", {*this, list(key)});
  }

  /// `r.name`: one of the several results of a call.
  [[nodiscard]] Formula result(std::string name) const {
    return {Kind::field, std::move(name), {*this}};
  }

  // clang-format off
  friend Formula operator+(const Formula& a, const Formula& b) { return of("add", {a, b}); }
  friend Formula operator-(const Formula& a, const Formula& b) { return of("subtract", {a, b}); }
  friend Formula operator*(const Formula& a, const Formula& b) { return of("multiply", {a, b}); }
  friend Formula operator/(const Formula& a, const Formula& b) { return of("divide", {a, b}); }
  friend Formula operator%(const Formula& a, const Formula& b) { return of("remainder", {a, b}); }
  friend Formula operator&(const Formula& a, const Formula& b) { return of("bitwise_and", {a, b}); }
  friend Formula operator|(const Formula& a, const Formula& b) { return of("bitwise_or", {a, b}); }
  friend Formula operator^(const Formula& a, const Formula& b) { return of("bitwise_xor", {a, b}); }
  friend Formula operator<<(const Formula& a, const Formula& b) { return of("left_shift", {a, b}); }
  friend Formula operator>>(const Formula& a, const Formula& b) { return of("right_shift", {a, b}); }
  friend Formula operator==(const Formula& a, const Formula& b) { return of("equal", {a, b}); }
  friend Formula operator!=(const Formula& a, const Formula& b) { return of("not_equal", {a, b}); }
  friend Formula operator<(const Formula& a, const Formula& b) { return of("less", {a, b}); }
  friend Formula operator<=(const Formula& a, const Formula& b) { return of("less_equal", {a, b}); }
  friend Formula operator>(const Formula& a, const Formula& b) { return of("greater", {a, b}); }
  friend Formula operator>=(const Formula& a, const Formula& b) { return of("greater_equal", {a, b}); }
  friend Formula operator&&(const Formula& a, const Formula& b) { return of("logical_and", {a, b}); }
  friend Formula operator||(const Formula& a, const Formula& b) { return of("logical_or", {a, b}); }
  friend Formula operator!(const Formula& x) { return of("logical_not", {x}); }
  friend Formula operator~(const Formula& x) { return of("invert", {x}); }
  friend Formula operator-(const Formula& x) { return of("negative", {x}); }

  /// Write these without `perch::`, as for `std::complex`. `call` reaches every other op.
  friend Formula abs(const Formula& x) { return of("abs", {x}); }
  friend Formula floor(const Formula& x) { return of("floor", {x}); }
  friend Formula sqrt(const Formula& x) { return of("sqrt", {x}); }
  friend Formula exp(const Formula& x) { return of("exp", {x}); }
  friend Formula log(const Formula& x) { return of("log", {x}); }
  friend Formula sin(const Formula& x) { return of("sin", {x}); }
  friend Formula cos(const Formula& x) { return of("cos", {x}); }
  friend Formula tanh(const Formula& x) { return of("tanh", {x}); }
  friend Formula pow(const Formula& x, const Formula& y) { return of("power", {x, y}); }
  friend Formula minimum(const Formula& a, const Formula& b) { return of("minimum", {a, b}); }
  friend Formula maximum(const Formula& a, const Formula& b) { return of("maximum", {a, b}); }
  friend Formula where(const Formula& c, const Formula& a, const Formula& b) { return of("where", {c, a, b}); }
  // clang-format on

  /// For Perch's own use.
  Formula(Kind kind, std::string text, const std::vector<Formula>& items) {
    detail::Term term{kind, std::move(text)};
    for (const Formula& item : items) term.items.push_back(item.term_);
    *this = Formula(std::move(term));
  }
  explicit Formula(std::shared_ptr<const detail::Term> term) : term_(std::move(term)) {}
  [[nodiscard]] const detail::Term& term() const { return *term_; }

 private:
  explicit Formula(detail::Term term)
      : term_(new detail::Term(std::move(term)), detail::release<detail::Term>) {}

  static Formula of(const char* op, const std::vector<Formula>& items) {
    return {Kind::call, op, items};
  }

  template <class Number>
  static detail::Term term_of(Number number) {
    if constexpr (std::is_floating_point_v<Number>) {
      return {.kind = Kind::real, .real = static_cast<double>(number)};
    } else {
      const auto integer = static_cast<std::int64_t>(number);
      if (std::is_unsigned_v<Number> && integer < 0) {
        return {Kind::source, std::to_string(static_cast<std::uint64_t>(number))};
      }
      return {.kind = std::is_same_v<Number, bool> ? Kind::boolean : Kind::integer,
              .integer = integer};
    }
  }

  std::shared_ptr<const detail::Term> term_;
};

/// A call of any op: `call("histogram", x, named("bins", 256))`, or `call("u8", x)` for a cast.
template <class... Arguments>
[[nodiscard]] Formula call(std::string op, const Arguments&... arguments) {
  return {detail::Term::Kind::call, std::move(op), {Formula(arguments)...}};
}

/// A keyword argument of `call`.
[[nodiscard]] inline Formula named(std::string parameter, const Formula& value) {
  return {detail::Term::Kind::keyword, std::move(parameter), {value}};
}

}  // namespace perch
