#pragma once
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace perch::files {

// Brings the user's callbacks from a run's threads to the one that made this, in order.
class CallbackQueue {
 public:
  // On that thread, makes the calls that wait and then this one; on another, leaves it waiting.
  // Once a call has thrown, this throws the same on every thread, which stops them all.
  void post(std::function<void()> call);
  void flush() {
    post([] {});
  }

 private:
  std::thread::id owner_ = std::this_thread::get_id();
  std::mutex mutex_;
  std::vector<std::function<void()>> waiting_;
  std::exception_ptr thrown_;
};

}  // namespace perch::files
