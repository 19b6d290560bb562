#include "planner/schedules/choose_schedules.h"

#include <algorithm>
#include <utility>

#include "planner/schedules/fuse_rows.h"
#include "planner/schedules/narrow_indices.h"
#include "planner/schedules/series.h"
#include "planner/schedules/teams.h"
#include "planner/schedules/transposing.h"
#include "planner/schedules/window/window.h"

namespace perch::planner {

Drafts choose_schedules(const Problem& problem, Drafts drafts) {
  if (problem.target.is_gpu && problem.target.buildable && problem.request.passes.fuse) {
    drafts = fuse_rows(problem, std::move(drafts));
  }
  for (auto& step : drafts.steps) {
    Draft* draft = std::get_if<Draft>(&step);
    if (draft == nullptr) continue;
    if (!draft->carried.empty()) {
      choose_series(problem, drafts.storage, *draft);
    } else if (draft->schedule != Schedule::flat) {
      choose_teams(problem, drafts.storage, *draft);
    } else if (draft->totals.empty() && draft->parts == 1 &&
               !try_transposing(problem, drafts.storage, *draft)) {
      try_window(problem, drafts.storage, *draft);
      if (problem.has_tiles(draft->domain, draft->typical_count))
        narrow_indices(problem, drafts.storage, *draft);
    }
  }
  return drafts;
}

bool lacks_window(const Drafts& drafts) {
  return std::ranges::any_of(drafts.steps, [](const auto& step) {
    const Draft* draft = std::get_if<Draft>(&step);
    return draft != nullptr && draft->needs_window && !draft->window;
  });
}

}  // namespace perch::planner
