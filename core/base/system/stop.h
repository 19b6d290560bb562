#pragma once
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>

// Stopping a long run from outside. The thread that called opens a StopScope, each thread that
// helps it opens a StopHelper, and their loops call `check_for_stop`.
namespace perch {

// While it exists, this thread's checks ask `should_stop`, once in each `interval`. It does nothing
// if that is empty, or if the thread already works for a scope.
class StopScope {
 public:
  static constexpr std::chrono::milliseconds interval{50};

  explicit StopScope(const std::function<bool()>& should_stop);
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

  // The one that this thread works for, or null.
  [[nodiscard]] static StopScope* current();

  // Asks, if this is the scope's own thread and the time has come.
  void poll() noexcept;
  void throw_if_stopped() const;

 private:
  const std::function<bool()>& should_stop_;
  std::chrono::steady_clock::time_point next_question_{};
  std::exception_ptr reason_;
  std::atomic<bool> stopped_ = false;
};

// While it exists, this thread works for `scope`, which is another thread's, or null.
class StopHelper {
 public:
  explicit StopHelper(StopScope* scope);
  StopHelper(const StopHelper&) = delete;
  StopHelper& operator=(const StopHelper&) = delete;
  ~StopHelper();

 private:
  StopScope* before_;
};

// Throws if the run is to stop. `additions` is about what the work since the last check has cost;
// until that adds up, a check takes a few nanoseconds.
void check_for_stop(double additions = HUGE_VAL);

// Calls `work(begin, end)` on pieces of the `count` elements in order, with checks between them.
template <class Count, class Work>
void in_stoppable_pieces(Count count, const Work& work) {
  constexpr Count piece = 1 << 20;
  for (Count begin = 0; begin < count; begin += piece) {
    if (begin > 0) check_for_stop(piece);
    work(begin, std::min(count, begin + piece));
  }
}

// Waits until `done()`, and polls meanwhile, so that the threads that it waits for learn of a stop.
template <class Condition>
void wait_and_poll(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                   const Condition& done) {
  StopScope* const scope = StopScope::current();
  if (scope == nullptr) return changed.wait(lock, done);
  while (!changed.wait_for(lock, StopScope::interval, done)) {
    lock.unlock();
    scope->poll();
    lock.lock();
  }
}

}  // namespace perch
