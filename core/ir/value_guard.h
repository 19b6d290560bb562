#pragma once
#include <functional>
#include <optional>

#include "core/ir/expr_pool.h"
#include "core/ir/scalar/program.h"

namespace perch {

// An integer that follows from uniforms and that shaped a plan, such as a filter's radius. The plan
// holds for all values of them that give the same one.
struct ValueGuard {
  Program program;  // a `load` reads the parameter `immediate`
  std::int64_t planned = 0;
};

// The entries of a parameter, by its index.
using ParameterData = std::function<const void*(std::size_t)>;

// Nothing unless the integer scalar `id` is a short formula of uniforms and entries of vectors.
[[nodiscard]] std::optional<ValueGuard> guard_value(const ExprPool& pool, ExprId id,
                                                    const ParameterData& data);

// Allocates nothing.
[[nodiscard]] bool all_hold(const std::vector<ValueGuard>& guards, const ParameterData& data);

}  // namespace perch
