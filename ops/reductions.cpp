#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/values.h"

namespace perch::ops {
namespace {

constexpr const char* sum_accuracy = "1e-12 of the sum of magnitudes, before the final rounding";

// One call's array, axes and mask.
class Reducer {
 public:
  Reducer(const Call& call, bool skips_nan)
      : x_(call["x"]),
        axes_(listed_axes(call, "axis", x_.rank())),
        keeps_axes_(call.flag("keepdims")),
        skips_nan_(skips_nan && is_float(x_.type())) {
    if (call.has("where")) mask_ = broadcast_to(as_bool(call["where"]), x_.shape());
    if (skips_nan_) mask_ = mask_ ? mask_ & ~is_nan(x_) : ~is_nan(x_);
  }

  [[nodiscard]] const Expr& x() const { return x_; }
  [[nodiscard]] bool skips_nan() const { return skips_nan_; }

  Expr operator()(const Expr& values, Statistic statistic, std::int32_t ddof = 0) const {
    std::uint8_t bits = 0;
    for (const std::size_t axis : axes_) bits |= 1U << axis;
    const Expr result = reduce(values, {statistic, bits, ddof}, mask_);
    return keeps_axes_ ? with_unit_axes(result, axes_) : result;
  }

  // How many elements count.
  [[nodiscard]] Expr count() const {
    return mask_ ? (*this)(mask_, Statistic::sum) : number(x_.pool(), length());
  }

  void require_elements(std::string_view op) const {
    require(number(x_.pool(), length()) > 0, fmt::format("{} of an empty array has no value", op));
  }

 private:
  [[nodiscard]] Size length() const {
    Size count = 1;
    for (const std::size_t axis : axes_) count = count * x_.shape()[axis];
    return count;
  }

  Expr x_;
  Axes axes_;
  Expr mask_;
  bool keeps_axes_;
  bool skips_nan_;
};

std::vector<OpParameter> reduction_parameters(bool has_ddof) {
  std::vector<OpParameter> parameters{
      param::input("x", "The values."),
      param::option("axis", "An axis or a list; None is all.", "None")};
  if (has_ddof) {
    parameters.push_back(param::option(
        "ddof", "The divisor is the count less this. It may be a fraction.", "0", 0, 1e6));
  }
  parameters.push_back(param::option("keepdims", "Whether reduced axes stay, as 1.", "False"));
  parameters.push_back(param::input("where", "Only elements where this is true count.", "None"));
  return parameters;
}

bool is_spread(Statistic statistic) { return info_of(statistic).combiner == Combiner::moments; }

// Python's and C's max(a, b) is NumPy's maximum.
void check_second_operand(const Call& call, const std::string& op) {
  const Argument& axis = call.argument("axis");
  if (axis.kind != Argument::Kind::expr) return;
  const std::string help = fmt::format("to compare two values, write {}imum(a, b).", op);
  if (axis.expr.rank() > 0 || is_float(axis.expr.type()))
    call.refuse("axis", "must be an integer", help);
  if (!call.is_positional("axis")) return;
  const auto rank = static_cast<std::int64_t>(call["x"].rank());
  const std::optional<std::int64_t> known = call.known_integer(axis.expr);
  if (!known) call.refuse("axis", "must be known when the pipeline is planned", help);
  const std::int64_t number = *known;
  if (number < -rank || number >= rank) {
    fail_shape(fmt::format("axis {} is out of range for an array of shape {}", number,
                           sample_of(call["x"].shape())),
               help);
  }
  if (rank != 1) return;
  call.warn("axis", fmt::format("{}(x, {}) reduces axis {} to one number; write {}imum(x, {}) to "
                                "compare each element, or axis={} to reduce",
                                op, number, number, op, number, number));
}

// The IR's divisor is whole, so this scales the variance whose divisor is the count.
Expr spread_with_fraction(const Reducer& reducer, Statistic statistic, const Expr& ddof) {
  const Expr count = cast(reducer.count(), Type::f64);
  const Expr divisor = maximum(count - cast(ddof, Type::f64), 0);
  Expr result = reducer(cast(reducer.x(), Type::f64), Statistic::var) * (count / divisor);
  if (statistic == Statistic::std) result = apply(Prim::sqrt, {result});
  if (reducer.skips_nan()) result = where(divisor > 0, result, not_a_number);
  return is_float(reducer.x().type()) ? cast(result, float_for(reducer.x().type())) : result;
}

Expr statistic_of(const Call& call, const std::string& op, Statistic statistic, bool skips_nan) {
  if (op == "min" || op == "max") check_second_operand(call, op);
  const Reducer reducer(call, skips_nan);
  if (is_spread(statistic) && is_float(call["ddof"].type())) {
    const Expr fraction = call["ddof"];
    if (fraction.rank() > 0 || !fraction.is_uniform()) {
      call.refuse("ddof", "must be one number, or a uniform");
    }
    return spread_with_fraction(reducer, statistic, fraction);
  }
  const auto ddof = static_cast<std::int32_t>(is_spread(statistic) ? call.integer("ddof") : 0);
  const bool is_extreme = info_of(statistic).selects();
  if (is_extreme) reducer.require_elements(op);
  const Expr result = reducer(reducer.x(), statistic, ddof);
  if (!reducer.skips_nan() || (!is_extreme && ddof == 0)) return result;
  const bool is_position = info_of(statistic).result == StatisticInfo::Result::position;
  const Arg nothing = is_position ? Arg(-1) : Arg(not_a_number);
  return where(reducer.count() > ddof, result, nothing);
}

Expr dot_product(const Call& call) {
  const Expr x = call["x"];
  const Expr y = call["y"];
  if (x.rank() == 0 || y.rank() == 0) return x * y;
  const std::size_t shared_in_y = y.rank() == 1 ? 0 : y.rank() - 2;
  if (!same(x.shape().back(), y.shape()[shared_in_y])) {
    fail_shape(fmt::format("dot cannot multiply shapes {} and {}", sample_of(x.shape()),
                           sample_of(y.shape())));
  }
  // The products have the axes of x, then the other axes of y.
  const std::size_t shared = x.rank() - 1;
  Shape shape = x.shape();
  Axes axes_of_y;
  for (std::size_t axis = 0; axis < y.rank(); ++axis) {
    axes_of_y.push_back(axis == shared_in_y ? shared : shape.size());
    if (axis != shared_in_y) shape.push_back(y.shape()[axis]);
  }
  require_countable(shape);
  const Expr left = spread(x, other_axes({}, x.rank()), shape);
  const Expr products = left * spread(y, axes_of_y, shape);
  return cast(reduce(products, {Statistic::sum, static_cast<std::uint8_t>(1U << shared)}),
              products.type());
}

struct Declared {
  const char* name;
  Statistic statistic;
  const char* doc;
  const char* with_only_nan;
  const char* accuracy = "";
};

constexpr Declared statistics[] = {
    {"sum", Statistic::sum, "The sum. Floats accumulate in f64, and integers in 64 bits.", "0",
     sum_accuracy},
    {"prod", Statistic::prod, "The product. Floats accumulate in f64, and integers in 64 bits.",
     "1", "one rounding in f64 for each factor"},
    {"mean", Statistic::mean, "The mean. That of integers is f64, and that of nothing is NaN.",
     "NaN", sum_accuracy},
    {"var", Statistic::var, "The variance.", "NaN", "that of two passes in f64"},
    {"std", Statistic::std, "The standard deviation.", "NaN", "that of two passes in f64"},
    {"min", Statistic::min,
     "The smallest element; NaN if any is. An empty array is an error. If `where` "
     "leaves nothing, it is the type's highest value.",
     "NaN"},
    {"max", Statistic::max,
     "The largest element; NaN if any is. An empty array is an error. If `where` "
     "leaves nothing, it is the type's lowest value.",
     "NaN"},
    {"argmin", Statistic::argmin, "The index of the first smallest element, or of the first NaN.",
     "-1"},
    {"argmax", Statistic::argmax, "The index of the first largest element, or of the first NaN.",
     "-1"},
};

}  // namespace

void add_reductions(Registry& registry) {
  for (const Declared& declared : statistics) {
    for (const bool skips_nan : {false, true}) {
      const std::string name = fmt::format("{}{}", skips_nan ? "nan" : "", declared.name);
      const Statistic statistic = declared.statistic;
      define(registry,
             {name, group::reductions,
              skips_nan ? fmt::format("`{}`, skipping NaN. It is {} if all are NaN.", declared.name,
                                      declared.with_only_nan)
                        : declared.doc,
              reduction_parameters(is_spread(statistic)),
              [=](const Call& call) { return statistic_of(call, name, statistic, skips_nan); },
              declared.accuracy});
    }
  }

  alias(registry, "amin", "min");
  alias(registry, "amax", "max");

  const auto declare = [&](const char* name, const char* doc, Expr (*body)(const Reducer&)) {
    define(registry, {name, group::reductions, doc, reduction_parameters(false),
                      [body](const Call& call) { return body(Reducer(call, false)); }});
  };
  declare("any", "Whether any element is true.", [](const Reducer& reducer) {
    return reducer(cast(as_bool(reducer.x()), Type::i32), Statistic::max) > 0;
  });
  declare("all", "Whether every element is true.", [](const Reducer& reducer) {
    return reducer(cast(as_bool(reducer.x()), Type::i32), Statistic::min) > 0;
  });
  declare("count_nonzero", "How many elements are not 0.",
          [](const Reducer& reducer) { return reducer(as_bool(reducer.x()), Statistic::sum); });
  declare("ptp", "The largest element less the smallest.", [](const Reducer& reducer) {
    reducer.require_elements("ptp");
    const Expr largest = reducer(reducer.x(), Statistic::max);
    return largest - reducer(reducer.x(), Statistic::min);
  });

  define(registry,
         {"dot",
          group::reductions,
          "The sum of products over the last axis of `x` and the last but one, or only, axis "
          "of `y`. The products are never stored.",
          {param::input("x", "The left factor."), param::input("y", "The right factor.")},
          dot_product,
          "that of `sum(x * y)`"});
}

}  // namespace perch::ops
