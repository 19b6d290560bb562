#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>

namespace perch::cpu {

// The calling thread and its helpers. Helpers come from a pool that all teams of one size share,
// and that starts when first needed.
class Team {
 public:
  // With `threads` 0, one for each core that this process may use.
  explicit Team(int threads);
  ~Team();

  // How many threads repay their waking, for `tasks` that take that many additions in all.
  [[nodiscard]] std::size_t threads_for(std::int64_t tasks, double additions) const;

  // Calls `work(seat, task)` for each task and waits. No two threads have the same seat, which is
  // below `seats`. `work` must not throw.
  template <class Work>
  void run(std::size_t seats, std::int64_t tasks, const Work& work) {
    if (seats > 1) {
      return share(seats, tasks, &work,
                   [](const void* erased, std::size_t seat, std::int64_t task) {
                     (*static_cast<const Work*>(erased))(seat, task);
                   });
    }
    for (std::int64_t task = 0; task < tasks; ++task) work(0, task);
  }

 private:
  using Call = void (*)(const void* work, std::size_t seat, std::int64_t task);
  class Crew;

  void share(std::size_t seats, std::int64_t tasks, const void* work, Call call);
  void forget_crew_of_parent();

  std::size_t size_;
  std::unique_ptr<Crew> crew_;
};

}  // namespace perch::cpu
