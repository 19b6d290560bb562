#include "ops/support/border.h"

#include "core/graph/op_argument.h"
#include "ops/support/declare.h"

namespace perch::ops {
namespace {

constexpr std::pair<std::string_view, Border> border_names[] = {
    {"reflect", Border::reflect}, {"mirror", Border::mirror},    {"nearest", Border::nearest},
    {"wrap", Border::wrap},       {"constant", Border::nearest},
};

// SciPy's other names for the same modes.
constexpr std::pair<std::string_view, std::string_view> border_synonyms[] = {
    {"grid-mirror", "reflect"}, {"grid-wrap", "wrap"}, {"grid-constant", "constant"}};

BorderMode mode_named(const Call& call, const Argument& given) {
  std::string name = lower_case(given.text);
  for (const auto& [other, usual] : border_synonyms) {
    if (name == other) name = usual;
  }
  std::vector<std::string> names;
  for (const auto& [known, border] : border_names) {
    names.emplace_back(known);
    if (given.kind != Argument::Kind::text || name != known) continue;
    if (name != "constant") return {border};
    const Expr cval = call["cval"];
    if (cval.rank() > 0) call.refuse("cval", "must be one number");
    return {border, cval};
  }
  call.refuse("mode",
              given.kind == Argument::Kind::text
                  ? fmt::format("cannot be {}", quote(given.text))
                  : fmt::format("must be text in quotes, not {}", describe(given)),
              suggest(given.text, names));
}

struct Positions {
  std::vector<Expr> indices;  // in range
  Expr is_inside;             // missing if that is certain, or does not matter
};

Positions brought_inside(const Expr& x, const std::vector<Expr>& indices, const BorderMode& mode) {
  Positions positions;
  const auto require_that = [&](const Expr& holds) {
    positions.is_inside = positions.is_inside ? positions.is_inside & holds : holds;
  };
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    const Size& extent = x.shape()[axis];
    const Expr index = border_index(indices[axis], extent, mode.border);
    positions.indices.push_back(index);
    const bool stays = index.node().prim == Prim::iota ||
                       (index.node().prim == Prim::window &&
                        parts_of_window(x.pool(), index.node()).border == Border::inside);
    if (!mode.cval || stays) continue;
    require_that(indices[axis] >= 0);
    require_that(indices[axis] < cast(number(x.pool(), extent), Type::i64));
  }
  return positions;
}

Expr or_constant(const Expr& read, const Positions& positions, const BorderMode& mode) {
  if (!positions.is_inside) return read;
  const Expr chosen = where(positions.is_inside, read, cval_as(mode, read.type()));
  return cast(chosen, read.type());
}

}  // namespace

OpParameter mode_parameter(const char* default_value) {
  return param::option(
      "mode",
      "What lies past the ends: `\"reflect\"`, `\"mirror\"`, `\"nearest\"`, `\"wrap\"` or "
      "`\"constant\"`.",
      default_value);
}

OpParameter cval_parameter() {
  OpParameter cval = param::uniform("cval", "The value there under `\"constant\"`.", "0");
  cval.keeps_integers = true;
  return cval;
}

BorderMode border_mode(const Call& call) { return mode_named(call, call.argument("mode")); }

std::vector<BorderMode> border_modes(const Call& call, std::size_t count) {
  const Argument& given = call.argument("mode");
  const bool is_list = given.kind == Argument::Kind::list;
  if (is_list && given.items.size() != count) {
    call.refuse("mode",
                fmt::format("must be one mode, or a list of {} with one for each axis", count));
  }
  std::vector<BorderMode> each(count, is_list ? BorderMode{} : mode_named(call, given));
  for (std::size_t at = 0; is_list && at < count; ++at)
    each[at] = mode_named(call, given.items[at]);
  return each;
}

Expr border_index(const Expr& index, const Size& extent, Border border) {
  if (const Expr near = as_window(index, extent, border)) return near;
  if (border == Border::nearest) return clamp_index(index, extent);
  return within(cast(index, Type::i64), number(index.pool(), extent), border);
}

Expr cval_as(const BorderMode& mode, Type type) {
  Expr value = mode.cval;
  const Type own = value.type();
  if (is_integer(own) && is_integer(type)) {
    if (lowest_of(own) < lowest_of(type)) value = maximum(value, lowest_of(type));
    if (highest_of(own) > highest_of(type)) value = minimum(value, highest_of(type));
  }
  return cast(value, type);
}

Expr read_at(const Expr& x, const std::vector<Expr>& indices, const BorderMode& mode,
             std::optional<Type> type) {
  const Positions positions = brought_inside(x, indices, mode);
  return or_constant(cast(gather(x, positions.indices), type.value_or(x.type())), positions, mode);
}

Expr view_at(const Expr& x, const std::vector<Expr>& indices, const Shape& shape,
             const BorderMode& mode, std::optional<Type> type) {
  const Positions positions = brought_inside(x, indices, mode);
  return or_constant(cast(remap(x, positions.indices, shape), type.value_or(x.type())), positions,
                     mode);
}

}  // namespace perch::ops
