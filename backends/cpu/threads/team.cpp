#include "backends/cpu/threads/team.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <tuple>
#include <unsupported/Eigen/CXX11/ThreadPool>
#include <vector>

namespace perch::cpu {
namespace {

constexpr std::size_t most_threads = 1024;
constexpr double additions_for_a_thread = 1 << 20;  // about 100 microseconds
// Waking a thread can take as long, so one that may soon be needed stays awake.
constexpr std::chrono::microseconds patience{250};

std::size_t usable_cores() {
#if defined(__linux__)
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(std::thread::hardware_concurrency(), 1U);
}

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

// A thread that the system refuses is done without: the others steal what was queued for it.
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
  std::atomic<std::size_t> invitations = 0;  // that no thread has taken up yet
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

// A job never waits for a helper that has not begun: one that comes late finds no seat, and leaves.
class Team::Crew {
 public:
  // A thread that spins must have a core to itself.
  explicit Crew(std::size_t helpers)
      : pool_(pool_of(helpers)),
        patience_(helpers < usable_cores() ? patience : std::chrono::microseconds{0}),
        stretches_(helpers + 1) {}
  ~Crew() {
    disbanded_ = true;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return guests_ == 0; });
  }

  [[nodiscard]] bool is_of_this_process() const { return pool_.process == getpid(); }

  void run(std::size_t seats, std::int64_t tasks, const void* work, Call call) {
    work_ = work;
    call_ = call;
    seats_ = pool_.has_threads ? seats : 1;
    for (std::size_t seat = 0; seat < seats_; ++seat) {
      stretches_[seat].next = static_cast<std::int64_t>(tasks * seat / seats_);
      stretches_[seat].end = static_cast<std::int64_t>(tasks * (seat + 1) / seats_);
    }
    unfinished_ = seats_ - 1;
    empty_seats_ = seats_ - 1;
    work_in(0);
    unfinished_ -= empty_seats_.exchange(0);
    const auto finished = [&] { return unfinished_ == 0; };
    if (spin_until(finished, patience_)) return;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, finished);
  }

 private:
  // A thread does a stretch of tasks of its own before it helps with the others'. Threads that took
  // turns would fault in the same huge page of a new array at once, and each would clear it.
  struct alignas(64) Stretch {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  // Each thread wakes two more, so that none spends long on it.
  void invite() {
    for (int turn = 0; turn < 2; ++turn) {
      std::size_t guests = guests_;
      do {
        if (guests + 1 >= seats_ || empty_seats_ == 0) return;
      } while (!guests_.compare_exchange_weak(guests, guests + 1));
      ++pool_.invitations;
      pool_.threads->Schedule([this] { visit(); });
    }
  }

  void work_in(std::size_t seat) {
    invite();
    for (std::size_t turn = 0; turn < seats_; ++turn) {
      Stretch& stretch = stretches_[(seat + turn) % seats_];
      while (stretch.next < stretch.end) {
        if (const std::int64_t task = stretch.next++; task < stretch.end) call_(work_, seat, task);
      }
    }
  }

  // Says whether there was a seat.
  bool help() {
    std::size_t empty = empty_seats_;
    do {
      if (empty == 0) return false;
    } while (!empty_seats_.compare_exchange_weak(empty, empty - 1));
    work_in(seats_ - empty);
    if (--unfinished_ == 0) {
      const std::lock_guard lock(mutex_);
      changed_.notify_all();
    }
    return true;
  }

  // A guest stays for the next job, unless the pool has other work for its thread.
  void visit() {
    --pool_.invitations;
    const auto is_called = [&] { return empty_seats_ > 0 || pool_.invitations > 0 || disbanded_; };
    do {
      while (spin_until(is_called, patience_) && help()) {
      }
    } while (!leave());
  }

  // A job that began just now may have counted on this guest.
  bool leave() {
    const std::lock_guard lock(mutex_);
    --guests_;
    if (empty_seats_ > 0) {
      ++guests_;
      return false;
    }
    changed_.notify_all();
    return true;
  }

  Pool& pool_;
  std::chrono::microseconds patience_;
  // The job. Only the caller and those who have a seat may read it.
  const void* work_ = nullptr;
  Call call_ = nullptr;
  std::size_t seats_ = 0;
  std::vector<Stretch> stretches_;

  alignas(64) std::atomic<std::size_t> empty_seats_ = 0;
  std::atomic<bool> disbanded_ = false;
  alignas(64) std::atomic<std::size_t> unfinished_ = 0;  // seats, the caller's aside
  std::atomic<std::size_t> guests_ = 0;                  // invited, and not yet gone
  std::mutex mutex_;
  std::condition_variable changed_;
};

Team::Team(int threads) : size_(std::min(threads > 0 ? threads : usable_cores(), most_threads)) {}

Team::~Team() { forget_crew_of_parent(); }

// After a fork its lock may be held, and its guests will never come, so it cannot be destroyed.
void Team::forget_crew_of_parent() {
  if (crew_ && !crew_->is_of_this_process()) std::ignore = crew_.release();
}

std::size_t Team::threads_for(std::int64_t tasks, double additions) const {
  const double useful = std::min(static_cast<double>(tasks), additions / additions_for_a_thread);
  return static_cast<std::size_t>(std::clamp(useful, 1.0, static_cast<double>(size_)));
}

void Team::share(std::size_t seats, std::int64_t tasks, const void* work, Call call) {
  forget_crew_of_parent();
  if (!crew_) crew_ = std::make_unique<Crew>(size_ - 1);
  crew_->run(seats, tasks, work, call);
}

}  // namespace perch::cpu
