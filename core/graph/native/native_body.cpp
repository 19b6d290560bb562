#include "core/graph/native/native_body.h"

#include <algorithm>

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/graph/op_argument.h"
#include "core/ir/native/native_op.h"

namespace perch {
namespace {

bool is_table(const OpParameter& parameter) { return parameter.role == OpParameter::Role::table; }

void take_types_from_signature(Op& op, const detail::NativeBody& body) {
  const auto refuse = [&](const std::string& fault) {
    fail(fmt::format("the signature of op {} {}", quote(op.name), fault),
         "in the op's order, an input or a uniform is one number, and a table is a pointer and "
         "then an int.");
  };
  const std::size_t wanted = op.parameters.size() + std::ranges::count_if(op.parameters, is_table);
  if (body.parameters.size() != wanted) {
    refuse(fmt::format("must have {} parameters, not {}", wanted, body.parameters.size()));
  }
  auto next = body.parameters.begin();
  for (OpParameter& parameter : op.parameters) {
    const auto [type, is_pointer] = *next++;
    if (is_pointer != is_table(parameter)) {
      refuse(fmt::format("has {} for {}", is_pointer ? "a pointer" : "a number",
                         quote(parameter.name)));
    }
    if (parameter.type.value_or(type) != type) {
      refuse(fmt::format("has {} for {}, which is declared as {}", type, quote(parameter.name),
                         *parameter.type));
    }
    parameter.type = type;
    if (!is_pointer) continue;
    if (const auto count = *next++; count.is_pointer || count.type != Type::i32) {
      refuse(fmt::format("has no int for the length of {}", quote(parameter.name)));
    }
  }
}

// A loop's rounds are each element's own, so no whole array has them.
Expr whole_array(const Call& call, const OpParameter& parameter) {
  const Expr value = call[parameter.name];
  if (value.node().in_loop()) {
    call.refuse(parameter.name, "is read whole, so it cannot change from round to round",
                "compute it before or after the loop.");
  }
  return value;
}

// The axes before those that the callback needs whole, which all inputs and results must share.
std::size_t batch_axes_of(const NativeOp& op, const std::vector<Expr>& operands,
                          const std::vector<Expr>& results) {
  std::vector<Expr> arrays;
  for (std::size_t at = 0; at < operands.size(); ++at) {
    if (op.is_input[at]) arrays.push_back(operands[at]);
  }
  if (arrays.empty() || arrays[0].rank() <= op.options.whole_axes) return 0;
  const std::size_t axes = arrays[0].rank() - op.options.whole_axes;
  const auto batch_of = [&](const Expr& array) {
    return Shape(array.shape().begin(), array.shape().begin() + std::min(axes, array.rank()));
  };
  arrays.insert(arrays.end(), results.begin(), results.end());
  for (const Expr& array : arrays) {
    if (same(batch_of(array), batch_of(arrays[0]))) continue;
    fail_shape(fmt::format(
        "with whole_axes = {}, the shapes of all inputs and results of op {} must start with {}, "
        "but one is {}",
        op.options.whole_axes, quote(op.name), sample_of(batch_of(arrays[0])),
        sample_of(array.shape())));
  }
  return axes;
}

}  // namespace

void give_native_body(Op& op, const detail::NativeBody& body) {
  const auto refuse = [&](std::string_view fault, std::string help = {}) {
    fail(fmt::format("op {} {}", quote(op.name), fault), std::move(help));
  };
  if (op.native) refuse("is given its own code twice");
  if (!body.is_callback) {
    if (op.formula || op.loop || !op.nodes.empty()) {
      refuse("has both a device function and formulas", "call it from an op that has those.");
    }
    take_types_from_signature(op, body);
  } else if (!op.formula) {
    refuse("does not declare what its callback writes",
           "give it a body or outputs: formulas of the same types and shapes.");
  } else if (!body.callback) {
    refuse("has an empty callback");
  } else if (op.parameters.empty()) {
    refuse("has a callback but no parameter");
  } else if (op.formula->keywords.size() > limits::op_parameters) {
    refuse(fmt::format("has a callback with more than {} outputs", limits::op_parameters));
  }
  NativeOp native{body, op.name};
  for (const OpParameter& parameter : op.parameters) {
    native.is_input.push_back(parameter.role == OpParameter::Role::input);
  }
  op.native = std::make_shared<const NativeOp>(std::move(native));
}

Argument device_function_result(const Op& op, const Call& call) {
  std::vector<Expr> operands;
  std::vector<std::pair<std::string, Size>> open_lengths;
  for (const OpParameter& parameter : op.parameters) {
    if (!is_table(parameter)) {
      operands.push_back(call[parameter.name]);
      continue;
    }
    const Expr table = whole_array(call, parameter);
    const Size length = element_count(table.shape());
    if (table.rank() == 0 || length.is(0)) {
      call.refuse(parameter.name, "must be an array with at least one entry");
    }
    if (may_specialize(length) && less(highest_of(Type::i32), length)) {
      call.refuse(parameter.name, "must have fewer than 2^31 entries");
    }
    if (!length.is_fixed()) open_lengths.emplace_back(parameter.name, length);
    operands.push_back(all_of_table(table));
    operands.push_back(cast(number(call.pool(), length), Type::i32));
  }
  const Expr result = call_function(op.native, operands);
  for (const auto& [name, length] : open_lengths) {
    require((number(call.pool(), length) > 0) |
                equal(number(call.pool(), element_count(result.shape())), 0),
            fmt::format("parameter {} of {} must be an array with at least one entry", quote(name),
                        quote(op.name)));
  }
  return argument_of(result);
}

Argument callback_results(const Op& op, const Call& call,
                          const std::function<Argument()>& evaluate_likes) {
  std::vector<Expr> operands;
  operands.reserve(op.parameters.size());
  for (const OpParameter& parameter : op.parameters) {
    operands.push_back(whole_array(call, parameter));
  }
  Argument likes = evaluate_likes();
  const std::span<Argument> results = results_in(likes);
  std::vector<Expr> arrays;
  for (const Argument& like : results) arrays.push_back(like.expr);
  arrays = call_back(op.native, operands, arrays, batch_axes_of(*op.native, operands, arrays));
  for (std::size_t at = 0; at < results.size(); ++at) results[at] = argument_of(arrays[at]);
  return likes;
}

}  // namespace perch
