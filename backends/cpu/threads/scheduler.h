#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>

namespace perch::cpu {

// The calling thread and its helpers. Helpers come from a pool that all schedulers of one size
// share, and that starts when first needed.
class Scheduler {
 public:
  // With `threads` 0, one for each core that this process may use.
  explicit Scheduler(int threads);
  ~Scheduler();

  // How many threads repay their waking, for `tasks` that take that many additions in all.
  [[nodiscard]] std::size_t threads_for(std::int64_t tasks, double additions) const;

  // Calls `work(slot, task)` for each task and waits. No two threads have the same slot, which is
  // below `slots`. If `work` throws, so does this, and the tasks that have not begun are dropped.
  template <class Work>
  void run(std::size_t slots, std::int64_t tasks, const Work& work) {
    if (slots > 1) {
      return share(slots, tasks, &work,
                   [](const void* erased, std::size_t slot, std::int64_t task) {
                     (*static_cast<const Work*>(erased))(slot, task);
                   });
    }
    for (std::int64_t task = 0; task < tasks; ++task) work(0, task);
  }

 private:
  using Call = void (*)(const void* work, std::size_t slot, std::int64_t task);
  class Impl;

  void share(std::size_t slots, std::int64_t tasks, const void* work, Call call);
  void abandon_after_fork();

  std::size_t size_;
  std::unique_ptr<Impl> impl_;
};

}  // namespace perch::cpu
