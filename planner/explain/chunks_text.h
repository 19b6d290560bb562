#pragma once
#include <string>

#include "core/base/json.h"
#include "planner/plan/chunk_plan.h"

namespace perch::explain {

// A heading, with `where` after the limit, and a line for each pass.
[[nodiscard]] std::string chunks_text(const ChunkPlan& chunks, std::string_view where = {});
[[nodiscard]] Json chunks_json(const ChunkPlan& chunks);

// The whole form: also how each port is cut, and the ports and plan of each pass.
[[nodiscard]] std::string dump_chunks(const ChunkPlan& chunks);

}  // namespace perch::explain
