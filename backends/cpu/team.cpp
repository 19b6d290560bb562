#include "backends/cpu/team.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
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

std::size_t usable_cores() {
#if defined(__linux__)
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(std::thread::hardware_concurrency(), 1U);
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
  explicit Crew(std::size_t helpers) : pool_(pool_of(helpers)), stretches_(helpers + 1) {}
  ~Crew() {
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [&] { return invited_ == 0; });
  }

  [[nodiscard]] bool is_of_this_process() const { return pool_.process == getpid(); }

  void run(std::size_t seats, std::int64_t tasks, const void* work, Call call) {
    std::unique_lock lock(mutex_);
    work_ = work;
    call_ = call;
    stretch_count_ = seats;
    for (std::size_t seat = 0; seat < seats; ++seat) {
      stretches_[seat].next = static_cast<std::int64_t>(tasks * seat / seats);
      stretches_[seat].end = static_cast<std::int64_t>(tasks * (seat + 1) / seats);
    }
    seats_ = pool_.has_threads ? seats : 1;
    next_seat_ = 0;
    take_seat(lock);
    seats_ = next_seat_;
    idle_.wait(lock, [&] { return working_ == 0; });
  }

 private:
  // A thread does a stretch of tasks of its own before it helps with the others'. Threads that took
  // turns would fault in the same huge page of a new array at once, and each would clear it.
  struct alignas(64) Stretch {
    std::atomic<std::int64_t> next = 0;
    std::int64_t end = 0;
  };

  // Each thread wakes two more, so that none spends long on it.
  void take_seat(std::unique_lock<std::mutex>& lock) {
    const std::size_t seat = next_seat_++;
    const std::size_t empty = seats_ - next_seat_;
    const std::size_t guests = std::min<std::size_t>(empty - std::min(empty, invited_), 2);
    invited_ += guests;
    ++working_;
    lock.unlock();
    for (std::size_t guest = 0; guest < guests; ++guest)
      pool_.threads->Schedule([this] { help(); });
    for (std::size_t turn = 0; turn < stretch_count_; ++turn) {
      Stretch& stretch = stretches_[(seat + turn) % stretch_count_];
      for (std::int64_t task = stretch.next++; task < stretch.end; task = stretch.next++) {
        call_(work_, seat, task);
      }
    }
    lock.lock();
    --working_;
  }

  void help() {
    std::unique_lock lock(mutex_);
    --invited_;
    if (next_seat_ < seats_) take_seat(lock);
    if (working_ == 0) idle_.notify_all();
  }

  Pool& pool_;
  std::mutex mutex_;
  std::condition_variable idle_;
  std::size_t seats_ = 0;
  std::size_t next_seat_ = 0;
  std::size_t invited_ = 0;
  std::size_t working_ = 0;
  const void* work_ = nullptr;
  Call call_ = nullptr;
  std::vector<Stretch> stretches_;
  std::size_t stretch_count_ = 0;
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
