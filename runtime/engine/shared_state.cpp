#include "runtime/engine/shared_state.h"

#include <algorithm>
#include <atomic>

#include "core/base/text.h"

namespace perch {
namespace {

std::uint64_t next_id() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

PlanRequest request_from(const Options& options) {
  PlanRequest request{.capturable = options.capturable};
  for (const auto& [name, place] : options.place) request.pins[name] = parse_placement(place);
  Passes& passes = request.passes;
  bool* const switches[] = {&passes.share,    &passes.hoist,     &passes.fuse,
                            &passes.tabulate, &passes.vectorize, &passes.layout};
  const std::vector<std::string> names = {"share",    "hoist",     "fuse",
                                          "tabulate", "vectorize", "layout"};
  for (const std::string& pass : options.passes_off) {
    *switches[choose("pass", lower_case(pass), names)] = false;
  }
  return request;
}

}  // namespace

std::size_t choose(std::string_view what, std::string_view name,
                   const std::vector<std::string>& valid) {
  const auto found = std::find(valid.begin(), valid.end(), name);
  if (found == valid.end())
    fail(fmt::format("there is no {} {}", what, quote(name)), suggest(name, valid));
  return found - valid.begin();
}

SharedState::SharedState(Graph described, Options chosen)
    : id(next_id()),
      graph(std::move(described)),
      options(std::move(chosen)),
      live(liveness_of(graph)),
      uses_thrust(choose("launcher", lower_case(options.launcher), {"nvrtc", "thrust"}) == 1),
      request(request_from(options)),
      device(options) {
  if (options.threads < 0) fail(fmt::format("cannot run on {} threads", options.threads));
  const Ranks& ranks = options.ranks;
  if (ranks.rank < 0 || ranks.rank >= ranks.count || (ranks.count > 1 && !ranks.all_gather)) {
    fail(fmt::format("rank {} of {} is out of range, or has no all_gather", ranks.rank,
                     ranks.count));
  }
}

void SharedState::warn(const std::string& message) const {
  if (!options.on_warning) return;
  if (const std::lock_guard lock(mutex_); !warned_.insert(message).second) return;
  options.on_warning(message);
}

}  // namespace perch
