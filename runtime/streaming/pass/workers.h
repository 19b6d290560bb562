#pragma once
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>

namespace perch::streaming {

// Threads that each take an item, such as a chunk, all the way from reading to writing. The phases
// overlap because several threads run at once, and a phase may ask for the items in order.
class Workers {
 public:
  enum Phase : std::uint8_t { reading, computing, merging, phase_count };

  // Calls `work(worker)` on `count` threads, of which the first is the caller's. Throws the first
  // failure once all have stopped.
  void run(int count, const std::function<void(int)>& work);

  // Calls `step` after all earlier items have. False, with no call, if a worker has failed.
  [[nodiscard]] bool in_turn(Phase phase, std::int64_t item, const std::function<void()>& step);

 private:
  void note_failure();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t turns_[phase_count] = {};
  std::exception_ptr failure_;
};

}  // namespace perch::streaming
