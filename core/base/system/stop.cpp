#include "core/base/system/stop.h"

#include <utility>

#include "perch/error.hpp"

namespace perch {
namespace {

constexpr double additions_between_polls = 1 << 20;  // about 100 microseconds

struct StopState {
  StopScope* scope = nullptr;
  const StopScope* own = nullptr;  // the same, if this thread opened it
  double additions = 0;            // since the last poll
};

thread_local StopState stop_state;

}  // namespace

StopScope::StopScope(const std::function<bool()>& should_stop) : should_stop_(should_stop) {
  if (should_stop && stop_state.scope == nullptr) stop_state = {this, this};
}

StopScope::~StopScope() {
  if (should_stop_ && stop_state.own == this) stop_state = {};
}

StopScope* StopScope::current() { return stop_state.scope; }

void StopScope::poll() noexcept {
  if (stop_state.own != this || stopped_) return;
  const auto now = std::chrono::steady_clock::now();
  if (next_question_ == decltype(now){}) next_question_ = now + interval;
  if (now < next_question_) return;

  // The answer may take another run, which is then not part of this one.
  const StopState state = std::exchange(stop_state, {});
  try {
    if (should_stop_()) throw Error(Error::Kind::stopped, "the run was stopped");
  } catch (...) {
    reason_ = std::current_exception();
    stopped_ = true;
  }
  stop_state = state;
  next_question_ = std::chrono::steady_clock::now() + interval;
}

void StopScope::throw_if_stopped() const {
  if (stopped_) std::rethrow_exception(reason_);
}

StopHelper::StopHelper(StopScope* scope) : before_(std::exchange(stop_state.scope, scope)) {}

StopHelper::~StopHelper() { stop_state.scope = before_; }

void check_for_stop(double additions) {
  StopState& state = stop_state;
  if (state.scope == nullptr) return;
  state.additions += additions;
  if (state.additions < additions_between_polls) return;
  state.scope->poll();
  state.scope->throw_if_stopped();
  state.additions = 0;
}

}  // namespace perch
