#include "backends/cpu/threads/scheduler.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <span>
#include <system_error>
#include <thread>
#include <tuple>
#include <unsupported/Eigen/CXX11/ThreadPool>
#include <utility>
#include <vector>
#include "core/base/system/cores.h"
#include "core/base/system/stop.h"

namespace perch::cpu {
namespace {

constexpr std::size_t most_threads = 1024;
constexpr double additions_for_a_thread = 1 << 20;  // about 100 microseconds
// Waking a thread can take as long, so one that may soon be needed stays awake.
constexpr std::chrono::microseconds spin_time{250};

// Says whether `done()` came true within that time.
template <class Condition>
bool spin_until(const Condition& done, std::chrono::microseconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!done()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
#if defined(__x86_64__)
    for (int pause = 0; pause < 8; ++pause) __builtin_ia32_pause();
#endif
  }
  return true;
}

// A thread that the system refuses is done without: the others steal what was queued for it. This
// is why the pool is Eigen's. In that case pthreadpool waits for ever and oneTBB aborts the
// process, and neither lets a caller poll for a stop while it waits.
struct Environment : Eigen::StlThreadEnvironment {
  EnvThread* CreateThread(std::function<void()> body) const {
    try {
      auto* thread = new EnvThread(std::move(body));
      *has_threads = true;
      return thread;
    } catch (const std::system_error&) {
      return nullptr;
    }
  }

  bool* has_threads;
};

// Pools last as long as the process. A forked child has none of their threads, so it starts its
// own; and the list has no lock, which it might have inherited closed.
struct Pool {
  std::size_t helpers;
  Pool* next;
  pid_t process = getpid();
  std::once_flag started;
  bool has_threads = false;
  std::atomic<std::size_t> requests = 0;  // that no thread has taken up yet
  std::optional<Eigen::ThreadPoolTempl<Environment>> threads;
};

Pool& find_pool(std::size_t helpers) {
  static std::atomic<Pool*> newest = nullptr;
  while (true) {
    Pool* first = newest.load();
    for (Pool* pool = first; pool != nullptr; pool = pool->next) {
      if (pool->process == getpid() && pool->helpers == helpers) return *pool;
    }
    std::unique_ptr<Pool> fresh(new Pool{helpers, first});
    if (newest.compare_exchange_strong(first, fresh.get())) return *fresh.release();
  }
}

Pool& pool_of(std::size_t helpers) {
  Pool& pool = find_pool(helpers);
  std::call_once(pool.started, [&] {
    pool.threads.emplace(static_cast<int>(helpers), Environment{{}, &pool.has_threads});
  });
  return pool;
}

}  // namespace

// A job never waits for a helper that has not begun: one that comes late finds no slot, and leaves.
class Scheduler::Impl {
 public:
  // A thread that spins must have a core to itself.
  explicit Impl(std::size_t helpers)
      : pool_(pool_of(helpers)),
        spin_time_(std::cmp_less(helpers, usable_core_count()) ? spin_time
                                                               : std::chrono::microseconds{0}),
        ranges_(helpers + 1) {}
  ~Impl() {
    stopping_ = true;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return helpers_ == 0; });
  }

  [[nodiscard]] bool is_of_this_process() const { return pool_.process == getpid(); }

  void run(std::size_t slots, std::int64_t tasks, const void* work, Call call) {
    work_ = work;
    call_ = call;
    stop_scope_ = StopScope::current();
    slots_ = pool_.has_threads ? slots : 1;
    for (std::size_t slot = 0; slot < slots_; ++slot) {
      ranges_[slot].next = static_cast<std::int64_t>(tasks * slot / slots_);
      ranges_[slot].end = static_cast<std::int64_t>(tasks * (slot + 1) / slots_);
    }
    unfinished_ = slots_ - 1;
    empty_slots_ = slots_ - 1;
    work_in(0);
    unfinished_ -= empty_slots_.exchange(0);
    const auto finished = [&] { return unfinished_ == 0; };
    if (!spin_until(finished, spin_time_)) {
      std::unique_lock lock(mutex_);
      wait_and_poll(changed_, lock, finished);
    }
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  // A thread does a range of tasks of its own before it helps with the others'. Threads that took
  // turns would fault in the same huge page of a new array at once, and each would clear it.
  struct alignas(64) TaskRange {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  // Each thread wakes two more, so that none spends long on it.
  void request_helpers() {
    for (int turn = 0; turn < 2; ++turn) {
      std::size_t helpers = helpers_;
      do {
        if (helpers + 1 >= slots_ || empty_slots_ == 0) return;
      } while (!helpers_.compare_exchange_weak(helpers, helpers + 1));
      ++pool_.requests;
      pool_.threads->Schedule([this] { serve(); });
    }
  }

  void work_in(std::size_t slot) {
    try {
      request_helpers();
      take_tasks(slot);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
      for (TaskRange& range : std::span(ranges_).first(slots_)) range.next = range.end;
    }
  }

  void take_tasks(std::size_t slot) {
    for (std::size_t turn = 0; turn < slots_; ++turn) {
      TaskRange& range = ranges_[(slot + turn) % slots_];
      while (range.next < range.end) {
        if (const std::int64_t task = range.next++; task < range.end) call_(work_, slot, task);
      }
    }
  }

  // Says whether there was a slot.
  bool help() {
    std::size_t empty = empty_slots_;
    do {
      if (empty == 0) return false;
    } while (!empty_slots_.compare_exchange_weak(empty, empty - 1));
    const StopHelper helping(stop_scope_);
    work_in(slots_ - empty);
    if (--unfinished_ == 0) {
      const std::lock_guard lock(mutex_);
      changed_.notify_all();
    }
    return true;
  }

  // A helper stays for the next job, unless the pool has other work for its thread.
  void serve() {
    --pool_.requests;
    const auto is_needed = [&] { return empty_slots_ > 0 || pool_.requests > 0 || stopping_; };
    do {
      while (spin_until(is_needed, spin_time_) && help()) {
      }
    } while (!leave());
  }

  // A job that began just now may have counted on this helper.
  bool leave() {
    const std::lock_guard lock(mutex_);
    --helpers_;
    if (empty_slots_ > 0) {
      ++helpers_;
      return false;
    }
    changed_.notify_all();
    return true;
  }

  Pool& pool_;
  std::chrono::microseconds spin_time_;
  // The job. Only the caller and those who have a slot may read it.
  const void* work_ = nullptr;
  Call call_ = nullptr;
  std::size_t slots_ = 0;
  std::vector<TaskRange> ranges_;
  StopScope* stop_scope_ = nullptr;
  std::exception_ptr failure_;

  alignas(64) std::atomic<std::size_t> empty_slots_ = 0;
  std::atomic<bool> stopping_ = false;
  alignas(64) std::atomic<std::size_t> unfinished_ = 0;  // slots, the caller's aside
  std::atomic<std::size_t> helpers_ = 0;                 // requested, and not yet gone
  std::mutex mutex_;
  std::condition_variable changed_;
};

Scheduler::Scheduler(int threads)
    : size_(std::min<std::size_t>(threads > 0 ? threads : usable_core_count(), most_threads)) {}

Scheduler::~Scheduler() { abandon_after_fork(); }

// After a fork its lock may be held, and its helpers will never come, so it cannot be destroyed.
void Scheduler::abandon_after_fork() {
  if (impl_ && !impl_->is_of_this_process()) std::ignore = impl_.release();
}

std::size_t Scheduler::threads_for(std::int64_t tasks, double additions) const {
  const double useful = std::min(static_cast<double>(tasks), additions / additions_for_a_thread);
  return static_cast<std::size_t>(std::clamp(useful, 1.0, static_cast<double>(size_)));
}

void Scheduler::share(std::size_t slots, std::int64_t tasks, const void* work, Call call) {
  abandon_after_fork();
  if (!impl_) impl_ = std::make_unique<Impl>(size_ - 1);
  impl_->run(slots, tasks, work, call);
}

}  // namespace perch::cpu
