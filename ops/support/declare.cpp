#include "ops/support/declare.h"

#include <algorithm>

namespace perch::ops {
namespace {

constexpr std::string_view alias_opening = "Another name for `";

bool is_untyped(const Argument& argument) {
  return argument.kind == Argument::Kind::expr
             ? argument.expr.untyped()
             : std::all_of(argument.items.begin(), argument.items.end(), is_untyped);
}

}  // namespace

void define(Registry& registry, Op op) {
  std::vector<std::string> operands;
  for (const OpParameter& parameter : op.parameters) operands.push_back(parameter.name);
  op.body = [body = std::move(op.body), operands = std::move(operands)](const Call& call) {
    OpResults results = body(call);
    if (std::all_of(operands.begin(), operands.end(),
                    [&](const std::string& name) { return is_untyped(call.argument(name)); })) {
      for (Expr& array : results.arrays) array = Expr(call.pool(), array.id(), true);
    }
    return results;
  };
  registry.add(std::move(op));
}

OpParameter param::input(const char* name, const char* doc, const char* default_value) {
  return {name, OpParameter::Role::input, doc, default_value};
}

OpParameter param::table(const char* name, const char* doc) {
  return {name, OpParameter::Role::table, doc};
}

OpParameter param::uniform(const char* name, const char* doc, const char* default_value,
                           double lowest, double highest) {
  return {name, OpParameter::Role::uniform, doc, default_value, lowest, highest};
}

OpParameter param::option(const char* name, const char* doc, const char* default_value,
                          double lowest, double highest) {
  return {name, OpParameter::Role::option, doc, default_value, lowest, highest};
}

void Elementwise::unary(const std::string& name, std::string doc, Unary body,
                        std::string accuracy) {
  registry_.add({name,
                 group_,
                 std::move(doc),
                 {param::input("x", "The operand.")},
                 [body = std::move(body)](const Call& call) { return body(call["x"]); },
                 std::move(accuracy)});
}

void Elementwise::unary(const std::string& name, std::string doc, Prim prim, std::string accuracy) {
  const auto body = [prim](const Expr& x) { return apply(prim, {x}); };
  unary(name, std::move(doc), body, std::move(accuracy));
}

void Elementwise::binary(const std::string& name, std::string doc, Binary body,
                         std::string accuracy) {
  registry_.add({name,
                 group_,
                 std::move(doc),
                 {param::input("x", "The first operand."), param::input("y", "The second one.")},
                 [body = std::move(body)](const Call& call) {
                   const Expr x = call["x"];
                   return body(x, call["y"]);
                 },
                 std::move(accuracy)});
}

void Elementwise::binary(const std::string& name, std::string doc, Prim prim,
                         std::string accuracy) {
  const auto body = [prim](const Expr& x, const Expr& y) { return apply(prim, {x, y}); };
  binary(name, std::move(doc), body, std::move(accuracy));
}

void alias(Registry& registry, const char* name, const char* known) {
  Op op = *registry.find(known);
  op.name = name;
  op.doc = fmt::format("{}{}`.", alias_opening, known);
  registry.add(std::move(op));
}

bool is_alias(const Op& op) { return op.doc.starts_with(alias_opening); }

std::string ulp(int in_f32, int in_f64) {
  if (in_f32 == in_f64) return fmt::format("{} ULP", in_f32);
  return fmt::format("{} ULP in f32, {} ULP in f64", in_f32, in_f64);
}

}  // namespace perch::ops
