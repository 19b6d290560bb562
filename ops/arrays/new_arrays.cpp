#include "ops/arrays/new_arrays.h"

#include "core/base/limits.h"
#include "core/base/types/type_names.h"
#include "core/graph/op_argument.h"
#include "core/ir/generated.h"
#include "ops/support/axes.h"
#include "ops/support/declare.h"
#include "ops/support/sizes.h"

namespace perch::ops {

Size planned_size(const Call& call, std::string_view name, const Expr& value) {
  if (value.rank() > 0 || !is_integer(value.type())) {
    call.refuse(name, fmt::format("must be an integer, not {}", describe(argument_of(value))));
  }
  if (const std::optional<Size> size = as_size(call, value)) return *size;
  if (const std::optional<std::int64_t> current = call.current_integer(value)) return *current;
  if (const std::optional<Size> mixed = current_size(call, value)) return *mixed;
  call.refuse(name, "must be known when the pipeline is planned",
              "use literals, uniforms or size(x, axis).");
}

Shape counts_of(const Call& call, std::string_view name) {
  const Argument& given = call.argument(name);
  Shape counts;
  for (const Argument& item :
       given.kind == Argument::Kind::list ? given.items : std::vector{given}) {
    if (item.kind != Argument::Kind::expr) {
      call.refuse(name, fmt::format("must hold integers, not {}", describe(item)));
    }
    counts.push_back(planned_size(call, name, item.expr));
    if (less(counts.back(), 0)) call.refuse(name, "cannot be negative");
  }
  return counts;
}

Shape as_data(ExprPool& pool, Shape shape) {
  constexpr std::int64_t most_channels = 4;
  if (shape.size() > max_rank) fail(fmt::format("an array has at most {} axes", max_rank));
  require_countable(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis].is_fixed() && shape[axis].sample() > most_channels) {
      shape[axis] = generated_extent(pool, axis, shape[axis].sample());
    }
  }
  return shape;
}

Shape as_data_if_long(const Call& call, const Shape& shape) {
  const Shape data = as_data(call.pool(), shape);
  const bool is_long = element_count(shape).sample() > limits::vector_entries;
  return is_long || call.is_for_chunks() ? data : shape;
}

OpParameter type_parameter(const char* doc, const char* default_value) {
  OpParameter type = param::option("type", doc, default_value);
  type.numpy_name = "dtype";
  return type;
}

std::optional<Type> given_type(const Call& call) {
  if (!call.has("type")) return std::nullopt;
  const Argument& given = call.argument("type");
  if (given.kind != Argument::Kind::text) {
    call.refuse("type", fmt::format("must be a name such as 'f32', not {}", describe(given)));
  }
  if (const std::optional<Type> type = parse_type(given.text)) return type;
  call.refuse("type", fmt::format("cannot be {}", quote(given.text)), type_help(given.text));
}

}  // namespace perch::ops
