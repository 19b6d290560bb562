#pragma once
#include "core/graph/op.h"

// Ops whose body is a device function or a callback: see core/ir/native/native_op.h.
namespace perch {

namespace detail {
struct NativeBody;
}

// Makes `body` that of `op`, whose parameters and formula are set. Throws if they do not fit it.
void give_native_body(Op& op, const detail::NativeBody& body);

[[nodiscard]] Argument device_function_result(const Op& op, const Call& call);
// `evaluate_likes` gives the value of the op's formula.
[[nodiscard]] Argument callback_results(const Op& op, const Call& call,
                                        const std::function<Argument()>& evaluate_likes);

}  // namespace perch
