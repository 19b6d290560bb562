#pragma once
#include <optional>

#include "planner/kernels/draft.h"

namespace perch::planner {

// The untyped uniform that `id` only gives a type to. The result keeps the user's name.
[[nodiscard]] std::optional<std::size_t> parameter_converted_by(const Problem& problem,
                                                                const Storage& storage, ExprId id);

// Adds a buffer on the host for the value of `id`, which a host task must then fill.
BufferId add_host_value(const Problem& problem, Drafts& drafts, ExprId id);

// Appends a task. Its result changes as often as anything that it reads.
void add_host_task(const Problem& problem, Drafts& drafts, HostDraft task);

}  // namespace perch::planner
