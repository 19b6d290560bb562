#include "runtime/files/callback_queue.h"

#include <utility>

namespace perch::files {

void CallbackQueue::post(std::function<void()> call) {
  std::unique_lock lock(mutex_);
  if (thrown_) std::rethrow_exception(thrown_);
  waiting_.push_back(std::move(call));
  if (std::this_thread::get_id() != owner_) return;
  const auto calls = std::exchange(waiting_, {});
  lock.unlock();
  try {
    for (const auto& each : calls) each();
  } catch (...) {
    lock.lock();
    thrown_ = std::current_exception();
    throw;
  }
}

}  // namespace perch::files
