#include "runtime/streaming/pass/workers.h"

#include <thread>
#include <vector>

#include "core/base/system/stop.h"

namespace perch::streaming {

void Workers::note_failure() {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  changed_.notify_all();
}

void Workers::run(int count, const std::function<void(int)>& work) {
  std::size_t finished = 0;
  const auto guarded = [&, scope = StopScope::current()](int worker) {
    const StopHelper helping(scope);
    try {
      work(worker);
    } catch (...) {
      note_failure();
    }
    const std::lock_guard lock(mutex_);
    ++finished;
    changed_.notify_all();
  };
  std::vector<std::thread> threads;
  try {
    for (int worker = 1; worker < count; ++worker) threads.emplace_back(guarded, worker);
  } catch (...) {
    note_failure();
  }
  guarded(0);
  std::unique_lock lock(mutex_);
  wait_and_poll(changed_, lock, [&] { return finished > threads.size(); });
  lock.unlock();
  for (std::thread& thread : threads) thread.join();
  if (failure_) std::rethrow_exception(failure_);
}

bool Workers::in_turn(Phase phase, std::int64_t item, const std::function<void()>& step) {
  check_for_stop();
  std::unique_lock lock(mutex_);
  wait_and_poll(changed_, lock, [&] { return failure_ || turns_[phase] == item; });
  if (failure_) return false;
  lock.unlock();
  step();
  lock.lock();
  ++turns_[phase];
  changed_.notify_all();
  return true;
}

}  // namespace perch::streaming
