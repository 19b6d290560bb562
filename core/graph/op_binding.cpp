#include "core/graph/op_binding.h"

#include <algorithm>
#include <numbers>

#include <vector>
#include "core/base/system/process.h"
#include "core/base/text.h"
#include "core/base/types/types.h"
#include "core/graph/op_hints.h"

namespace perch {
namespace {

std::vector<std::string> parameter_names_of(const Op& op) {
  std::vector<std::string> names;
  names.reserve(op.parameters.size());
  for (const OpParameter& parameter : op.parameters) names.push_back(parameter.name);
  return names;
}

// What NumPy calls the parameters of built-in ops.
constexpr std::pair<std::string_view, std::string_view> numpy_parameters[] = {
    {"a", "x"},
    {"v", "x"},
    {"m", "x"},
    {"b", "y"},
    {"xp", "xs"},
    {"fp", "ys"},
    {"a_min", "lo"},
    {"min", "lo"},
    {"a_max", "hi"},
    {"max", "hi"},
    {"correction", "ddof"},
    {"newshape", "shape"}};

std::optional<std::size_t> find_parameter(const Op& op, std::string_view name) {
  for (std::size_t at = 0; at < op.parameters.size(); ++at) {
    const OpParameter& parameter = op.parameters[at];
    if (parameter.name == name || (!name.empty() && parameter.numpy_name == name)) return at;
  }
  return std::nullopt;
}

std::string usage_of(const Op& op) {
  std::vector<std::string> parts = parameter_names_of(op);
  for (std::size_t at = 0; at < parts.size(); ++at) {
    const std::string& fallback = op.parameters[at].default_value;
    if (!fallback.empty()) parts[at] += fmt::format("={}", fallback);
  }
  return fmt::format("it is called as {}({}).", op.name, join(parts, ", "));
}

}  // namespace

const Op& op_named(const Registry& ops, std::string_view name, const Span& span) {
  if (const Op* op = ops.find(name)) return *op;
  if (const std::optional<Type> type = parse_type(name)) {
    if (const Op* cast = ops.find(name_of(*type))) return *cast;  // as in float32(x)
  }
  fail(span, fmt::format("there is no op named {}", quote(name)), missing_op_help(ops, name));
}

std::size_t parameter_named(const Op& op, std::string_view name, const Span& span) {
  if (const auto at = find_parameter(op, name)) return *at;
  for (const auto& [theirs, ours] : numpy_parameters) {
    if (!op.is_built_in() || name != theirs) continue;
    if (const auto at = find_parameter(op, ours)) return *at;
  }
  fail(span, fmt::format("op {} has no parameter {}", quote(op.name), quote(name)),
       suggest(name, parameter_names_of(op)));
}

bool is_real_uniform(const Op& op, const OpParameter& parameter) {
  if (parameter.role != OpParameter::Role::uniform || parameter.type) return false;
  if (!op.formula) return !parameter.keeps_integers;
  const std::string& fallback = parameter.default_value;
  return fallback.find_first_of(".e") != std::string::npos &&
         fallback.find_first_not_of("0123456789.e+-[], ") == std::string::npos;
}

BoundCall bind_call(const Registry& ops, const Syntax& call) {
  const Op& op = op_named(ops, call.text, {call.span.file, call.span.offset, call.text.size()});
  BoundCall bound{&op, std::vector(op.parameters.size(), BoundCall::by_default)};
  const std::size_t positional = call.items.size() - call.keywords.size();
  if (positional > op.parameters.size()) {
    fail(call.items[op.parameters.size()]->span,
         fmt::format("too many arguments for {}: it takes {}, and was given {}", quote(op.name),
                     op.parameters.size(), positional),
         usage_of(op));
  }
  if (positional > op.positional) {
    fail(call.items[op.positional]->span,
         fmt::format("this argument of {} must be given by name", quote(op.name)),
         fmt::format("write {}=..., for example. The keys of a TOML table have no order.",
                     op.parameters[op.positional].name));
  }
  for (std::size_t item = 0; item < positional; ++item) bound.items[item] = item;
  for (std::size_t at = 0; at < call.keywords.size(); ++at) {
    const Span& span = at < call.keyword_spans.size() ? call.keyword_spans[at] : call.span;
    std::size_t& item = bound.items[parameter_named(op, call.keywords[at], span)];
    if (item != BoundCall::by_default) {
      fail(span, fmt::format("parameter {} is given twice", quote(call.keywords[at])),
           usage_of(op));
    }
    item = positional + at;
  }
  for (std::size_t at = 0; at < op.parameters.size(); ++at) {
    if (bound.items[at] == BoundCall::by_default && op.parameters[at].default_value.empty()) {
      fail(call.span,
           fmt::format("op {} needs its parameter {}", quote(op.name),
                       quote(op.parameters[at].name)),
           usage_of(op));
    }
  }
  return bound;
}

const Syntax* builtin_constant(std::string_view name) {
  using Limits = std::numeric_limits<double>;
  const auto& constants = made_once([] {
    return std::vector<Syntax>{
        {.kind = Syntax::Kind::real, .real = std::numbers::pi, .text = "pi"},
        {.kind = Syntax::Kind::real, .real = Limits::infinity(), .text = "inf"},
        {.kind = Syntax::Kind::real, .real = Limits::quiet_NaN(), .text = "nan"},
        {.kind = Syntax::Kind::boolean, .integer = 1, .text = "true"},
        {.kind = Syntax::Kind::boolean, .integer = 0, .text = "false"}};
  });
  const auto found = std::find_if(constants.begin(), constants.end(),
                                  [&](const Syntax& constant) { return constant.text == name; });
  return found == constants.end() ? nullptr : &*found;
}

}  // namespace perch
