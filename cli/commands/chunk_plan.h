#pragma once
#include <string>

#include "runtime/files/job.h"

namespace perch::cli {

// The plan. As text or JSON, it also has the chunks and passes of a run from files to files.
[[nodiscard]] std::string chunked_plan(const Pipeline& pipeline, const PlanQuery& query,
                                       const files::JobSettings& settings);

}  // namespace perch::cli
