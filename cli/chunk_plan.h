#pragma once
#include <string>

#include "cli/job.h"

namespace perch::cli {

// Adds to a plan, as text or JSON, the chunks and passes of a run from files to files.
[[nodiscard]] std::string with_chunks(std::string plan, const Pipeline& pipeline,
                                      const PlanQuery& query, const JobSettings& settings);

}  // namespace perch::cli
