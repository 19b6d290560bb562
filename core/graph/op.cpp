#include "core/graph/op.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/text.h"
#include "core/graph/op_argument.h"
#include "core/graph/op_hiding.h"

namespace perch {
namespace {

// parts[position - first], by halving, so that a long list makes a shallow expression.
Expr select_part(std::span<const Expr> parts, const Expr& position, std::size_t first) {
  if (parts.size() == 1) return parts[0];
  const std::size_t half = parts.size() / 2;
  const Expr in_first_half = position < first + half;
  const Expr low = select_part(parts.first(half), position, first);
  const Expr high = select_part(parts.subspan(half), position, first + half);
  return where(in_first_half, low, high);
}

// The one shape of `arrays`, among which numbers stand for arrays full of them.
Shape shape_of_parts(const std::vector<Expr>& arrays) {
  Shape shape;
  for (const Expr& array : arrays) {
    if (shape.empty()) shape = array.shape();
    if (array.rank() > 0 && !same(shape, array.shape())) {
      fail_shape(fmt::format("arrays of shapes {} and {} cannot be stacked", sample_of(shape),
                             sample_of(array.shape())));
    }
  }
  return shape;
}

Expr array_argument(const Call& call, std::string_view name, const Argument& argument) {
  if (const Argument* wrong = first_non_array(argument)) {
    call.refuse(name, fmt::format("must be a number or an array, not {}", describe(*wrong)));
  }
  return array_of(argument);
}

std::int64_t integer_argument(const Call& call, std::string_view name, const Argument& argument) {
  if (argument.kind != Argument::Kind::expr || argument.expr.rank() > 0 ||
      is_float(argument.expr.type())) {
    call.refuse(name, fmt::format("must be an integer, not {}", describe(argument)));
  }
  const std::optional<std::int64_t> known = call.known_integer(argument.expr);
  if (!known) {
    call.refuse(name, "must be known when the pipeline is planned",
                "give a number, or a uniform with changes = \"never\".");
  }
  return *known;
}

}  // namespace

OpResults::OpResults(std::initializer_list<std::pair<std::string, Expr>> named) {
  for (const auto& [name, array] : named) {
    names.push_back(name);
    arrays.push_back(array);
  }
}

Argument argument_of(const Expr& expr) { return {.kind = Argument::Kind::expr, .expr = expr}; }

Argument argument_of(const OpResults& results) {
  if (results.names.empty()) return argument_of(results.arrays[0]);
  Argument several{.kind = Argument::Kind::results, .names = results.names};
  for (const Expr& array : results.arrays) several.items.push_back(argument_of(array));
  return several;
}

std::span<Argument> results_in(Argument& value) {
  return value.kind == Argument::Kind::results ? std::span(value.items) : std::span(&value, 1);
}

std::string describe(const Argument& argument) {
  switch (argument.kind) {
    case Argument::Kind::none: return "None";
    case Argument::Kind::ellipsis: return "\"...\"";
    case Argument::Kind::text: return fmt::format("the text {}", quote(argument.text));
    case Argument::Kind::list: return argument.items.empty() ? "an empty list" : "a list";
    case Argument::Kind::slice: return "a slice";
    case Argument::Kind::results:
      return fmt::format("an op's named results; add .{}", join(argument.names, " or ."));
    case Argument::Kind::expr: break;
  }
  if (argument.expr.rank() > 0)
    return fmt::format("an array of shape {}", sample_of(argument.expr.shape()));
  return is_float(argument.expr.type()) ? "a float" : "an integer";
}

const Argument* first_non_array(const Argument& argument) {
  if (argument.kind == Argument::Kind::expr) return nullptr;
  if (argument.kind != Argument::Kind::list || argument.items.empty()) return &argument;
  for (const Argument& item : argument.items) {
    if (const Argument* wrong = first_non_array(item)) return wrong;
  }
  return nullptr;
}

Expr array_of(const Argument& argument) {
  if (argument.kind == Argument::Kind::expr) return argument.expr;
  std::vector<Expr> parts;
  parts.reserve(argument.items.size());
  for (const Argument& item : argument.items) parts.push_back(array_of(item));
  return stack(parts, 0);
}

void Call::refuse(std::string_view name, std::string_view complaint, std::string help) const {
  throw refusal(name, complaint, std::move(help));
}

Error Call::refusal(std::string_view name, std::string_view complaint, std::string help) const {
  return {Error::Kind::input, fmt::format("parameter {} {}", quote(name), complaint),
          std::move(help)};
}

bool Call::has(std::string_view name) const { return argument(name).kind != Argument::Kind::none; }

Expr Call::operator[](std::string_view name) const {
  return array_argument(*this, name, argument(name));
}

std::vector<Expr> Call::arrays(std::string_view name) const {
  const Argument& list = argument(name);
  if (list.kind != Argument::Kind::list || list.items.empty()) {
    refuse(name, fmt::format("must be a list of arrays such as [a, b], not {}", describe(list)));
  }
  std::vector<Expr> result;
  result.reserve(list.items.size());
  for (const Argument& item : list.items) result.push_back(array_argument(*this, name, item));
  return result;
}

std::int64_t Call::integer(std::string_view name) const {
  return integer_argument(*this, name, argument(name));
}

std::vector<std::int64_t> Call::integers(std::string_view name) const {
  const Argument& list = argument(name);
  if (list.kind != Argument::Kind::list) return {integer(name)};
  std::vector<std::int64_t> result;
  result.reserve(list.items.size());
  for (const Argument& item : list.items) result.push_back(integer_argument(*this, name, item));
  return result;
}

bool Call::flag(std::string_view name) const {
  const Argument& given = argument(name);
  if (given.kind != Argument::Kind::expr || is_float(given.expr.type())) {
    refuse(name, fmt::format("must be True or False, not {}", describe(given)));
  }
  return integer(name) != 0;
}

std::string Call::choice(std::string_view name, const std::vector<std::string>& choices) const {
  const Argument& given = argument(name);
  if (given.kind != Argument::Kind::text) {
    refuse(name, fmt::format("must be text in quotes, not {}", describe(given)),
           suggest("", choices));
  }
  for (const std::string& choice : choices) {
    if (lower_case(choice) == lower_case(given.text)) return choice;
  }
  refuse(name, fmt::format("cannot be {}", quote(given.text)), suggest(given.text, choices));
}

void Registry::add(Op op) {
  if (const Op* taken = find(op.name);
      taken != nullptr && (op.is_built_in() || !can_be_hidden(*taken)))
    fail(fmt::format("there is already an op named {}", quote(op.name)));
  std::string name = op.name;
  ops_.insert_or_assign(std::move(name), std::move(op));
}

const Op* Registry::find(std::string_view name) const {
  const auto found = ops_.find(name);
  return found == ops_.end() ? nullptr : &found->second;
}

Expr stack(const std::vector<Expr>& arrays, std::size_t axis) {
  if (arrays.empty()) fail("there is nothing to stack");
  ExprPool& pool = arrays[0].pool();
  Shape shape = shape_of_parts(arrays);
  if (axis > shape.size())
    fail_shape(fmt::format("axis {} is out of range for the stacked array", axis));
  if (shape.size() == max_rank)
    fail(fmt::format("an array cannot have more than {} axes", max_rank));
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis),
               Size(static_cast<std::int64_t>(arrays.size())));

  require_countable(shape);

  std::vector<Expr> within_part;
  for (std::size_t other = 0; other < shape.size(); ++other) {
    if (other != axis) within_part.push_back(iota(pool, shape, other));
  }
  const auto all = [&](auto holds) { return std::all_of(arrays.begin(), arrays.end(), holds); };
  const Type type = common_type(arrays);
  std::vector<Expr> parts;
  for (const Expr& array : arrays) {
    const Expr part = coerce(array, type);
    parts.push_back(part.rank() == 0 ? part : remap(part, within_part, shape));
  }
  const Expr stacked = broadcast_to(select_part(parts, iota(pool, shape, axis), 0), shape);
  const Type first = arrays[0].type();
  if (is_only_stored(first) && all([&](const Expr& array) { return array.type() == first; })) {
    return cast(stacked, first);
  }
  return {pool, stacked.id(), all([](const Expr& array) { return array.untyped(); })};
}

}  // namespace perch
