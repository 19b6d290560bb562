#include "core/base/system/process.h"

#include <pthread.h>

#include <chrono>
#include <thread>

namespace perch {
namespace {

// A program's own code runs under some locks, and might wait for the thread that forks.
constexpr std::chrono::seconds longest_fork_delay{30};

std::mutex fork_mutex;  // held across a fork, so that no delay begins
std::atomic<int> delaying_threads = 0;
thread_local int own_delays = 0;

// New delays may begin while it waits, as a thread that delays it may be waiting for those.
void before_fork() {
  const auto deadline = std::chrono::steady_clock::now() + longest_fork_delay;
  fork_mutex.lock();
  while (delaying_threads > 0 && own_delays == 0 && std::chrono::steady_clock::now() < deadline) {
    fork_mutex.unlock();
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    fork_mutex.lock();
  }
}

void after_fork_in_parent() { fork_mutex.unlock(); }

void after_fork_in_child() {
  delaying_threads = own_delays > 0 ? 1 : 0;
  fork_mutex.unlock();
}

[[maybe_unused]] const int fork_handlers =
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);

void begin_fork_delay() {
  if (own_delays++ > 0) return;
  const std::lock_guard lock(fork_mutex);
  ++delaying_threads;
}

void end_fork_delay() {
  if (--own_delays == 0) --delaying_threads;
}

}  // namespace

ForkDelay::ForkDelay() { begin_fork_delay(); }

ForkDelay::~ForkDelay() { end_fork_delay(); }

void ForkSafeMutex::lock() {
  begin_fork_delay();
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  end_fork_delay();
}

}  // namespace perch
