#include "ops/windows/arguments.h"

#include "core/graph/op_argument.h"
#include "ops/support/declare.h"
#include "ops/support/sizes.h"

namespace perch::ops {

OpParameter axes_parameter() {
  return param::option("axes", "The axes to filter along; all of them for None.", "None");
}

OpParameter origin_parameter() {
  return param::option("origin", "Moves the window off its centre, as in SciPy.", "0");
}

OpParameter keeping_integers(OpParameter parameter) {
  parameter.keeps_integers = true;
  return parameter;
}

bool is_number(const Argument& given) {
  return given.kind == Argument::Kind::expr && given.expr.rank() == 0;
}

std::vector<Argument> items_of(const Argument& given) {
  if (given.kind == Argument::Kind::list) return given.items;
  const bool is_short = given.kind == Argument::Kind::expr && given.expr.rank() > 0 &&
                        std::cmp_less_equal(given.expr.shape()[0].sample(), max_rank);
  if (!is_short) return {given};
  std::vector<Argument> items(fix(given.expr.shape()[0]));
  for (std::int64_t at = 0; at < std::ssize(items); ++at) {
    items[at] = argument_of(pick(given.expr, 0, at));
  }
  return items;
}

std::vector<Expr> numbers_for_axes(const Call& call, std::string_view name, std::size_t count) {
  const Argument& given = call.argument(name);
  const std::vector<Argument> items =
      is_number(given) ? std::vector(count, given) : items_of(given);
  if (items.size() != count || !std::ranges::all_of(items, is_number)) {
    call.refuse(name,
                fmt::format("must be one number, or a list of {} with one for each axis", count),
                "axes= says which axes those are.");
  }
  std::vector<Expr> numbers(count);
  std::ranges::transform(items, numbers.begin(), &Argument::expr);
  return numbers;
}

Size planned_size(const Call& call, std::string_view name, const Argument& given) {
  if (!is_number(given) || !is_integer(given.expr.type())) {
    call.refuse(name, fmt::format("must hold integers, not {}", describe(given)));
  }
  if (const auto size = as_size(call, given.expr); size && !is_late(*size)) return *size;
  if (const auto current = call.current_integer(given.expr)) return *current;
  if (const auto mixed = current_size(call, given.expr); mixed && !is_late(*mixed)) return *mixed;
  call.refuse(name, "must follow from numbers, uniforms and shapes");
}

Dims integers_for_axes(const Call& call, std::string_view name, std::size_t count,
                       std::int64_t least, std::int64_t most) {
  Dims integers;
  for (const Expr& each : numbers_for_axes(call, name, count)) {
    const std::int64_t integer = fix(planned_size(call, name, argument_of(each)));
    if (integer < least || integer > most) {
      call.refuse(name, fmt::format("must be from {} to {}, not {}", least, most, integer));
    }
    integers.push_back(integer);
  }
  return integers;
}

}  // namespace perch::ops
