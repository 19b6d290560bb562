#pragma once
#include "ops/support/axes.h"

// Reading what a call gives for each axis of a window.
namespace perch::ops {

// The most elements that a `size` or a radius may give a window along one axis.
inline constexpr std::int64_t longest_window = 65'535;

[[nodiscard]] OpParameter axes_parameter();
[[nodiscard]] OpParameter origin_parameter();
[[nodiscard]] OpParameter keeping_integers(OpParameter parameter);

[[nodiscard]] bool is_number(const Argument& given);

// The items of a list or the entries of a vector. Anything else is its own only item.
[[nodiscard]] std::vector<Argument> items_of(const Argument& given);

// `count` numbers, from one for all, or from a list or a vector of that many.
[[nodiscard]] std::vector<Expr> numbers_for_axes(const Call& call, std::string_view name,
                                                 std::size_t count);

// An integer of the parameter `name` that shapes the plan. It may follow from uniforms or shapes.
[[nodiscard]] Size planned_size(const Call& call, std::string_view name, const Argument& given);

// `count` such integers, each within [least, most].
[[nodiscard]] Dims integers_for_axes(const Call& call, std::string_view name, std::size_t count,
                                     std::int64_t least, std::int64_t most);

}  // namespace perch::ops
