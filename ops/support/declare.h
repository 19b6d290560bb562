#pragma once
#include <limits>
#include <string>

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/graph/op.h"

// Shorthands for declaring ops.
namespace perch::ops {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

namespace group {
inline constexpr const char* arithmetic = "Arithmetic";
inline constexpr const char* logic = "Comparison and logic";
inline constexpr const char* casts = "Casts and rounding";
inline constexpr const char* functions = "Functions";
inline constexpr const char* lookups = "Lookups and filters";
inline constexpr const char* windows = "Windows and resampling";
inline constexpr const char* colour = "Colour";
inline constexpr const char* shapes = "Shapes";
inline constexpr const char* generated = "New arrays and random numbers";
inline constexpr const char* reductions = "Reductions";
inline constexpr const char* ordering = "Counting, scanning and sorting";
inline constexpr const char* all[] = {arithmetic, logic,  casts,     functions,  lookups, windows,
                                      colour,     shapes, generated, reductions, ordering};
}  // namespace group

// A default is written in the expression language. Without one, a call must give the parameter.
namespace param {
[[nodiscard]] OpParameter input(const char* name, const char* doc, const char* default_value = "");
[[nodiscard]] OpParameter table(const char* name, const char* doc);
[[nodiscard]] OpParameter uniform(const char* name, const char* doc, const char* default_value = "",
                                  double lowest = -infinity, double highest = infinity);
[[nodiscard]] OpParameter option(const char* name, const char* doc, const char* default_value = "",
                                 double lowest = -infinity, double highest = infinity);
}  // namespace param

// Adds `op`, so that its result is untyped when all the arrays passed to it are.
void define(Registry& registry, Op op);

// Declares elementwise ops of `x`, or of `x` and `y`, in one group.
class Elementwise {
 public:
  Elementwise(Registry& registry, const char* group) : registry_(registry), group_(group) {}

  using Unary = std::function<Expr(const Expr& x)>;
  using Binary = std::function<Expr(const Expr& x, const Expr& y)>;
  void unary(const std::string& name, std::string doc, Unary body, std::string accuracy = {});
  void unary(const std::string& name, std::string doc, Prim prim, std::string accuracy = {});
  void binary(const std::string& name, std::string doc, Binary body, std::string accuracy = {});
  void binary(const std::string& name, std::string doc, Prim prim, std::string accuracy = {});

 private:
  Registry& registry_;
  const char* group_;
};

// Gives the op `known` a second name.
void alias(Registry& registry, const char* name, const char* known);
[[nodiscard]] bool is_alias(const Op& op);

// An error bound for `Op::accuracy`.
[[nodiscard]] std::string ulp(int in_f32, int in_f64);

}  // namespace perch::ops
