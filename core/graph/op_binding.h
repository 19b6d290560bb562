#pragma once
#include <optional>
#include <string_view>
#include <vector>

#include "core/graph/op.h"

namespace perch {

// A call matched to its op.
struct BoundCall {
  static constexpr std::size_t by_default = SIZE_MAX;

  const Op* op;
  std::vector<std::size_t> items;  // for each parameter, which item of the call gives it
};

// Throws for an unknown op or parameter, and for an argument too many or too few.
[[nodiscard]] BoundCall bind_call(const Registry& ops, const Syntax& call);

// These throw at `span`, with a hint where there is one.
[[nodiscard]] const Op& op_named(const Registry& ops, std::string_view name, const Span& span);
[[nodiscard]] std::size_t parameter_named(const Op& op, std::string_view name, const Span& span);

// Whether an untyped integer given to this parameter stands for a float, as in gamma(x, 2). For an
// op of the user's, that is so where the default is a float.
[[nodiscard]] bool is_real_uniform(const Op& op, const OpParameter& parameter);

// The meaning of a name such as `pi`, where the user has not taken it. Null for other names.
[[nodiscard]] const Syntax* builtin_constant(std::string_view name);

}  // namespace perch
