#pragma once
#include <atomic>
#include <mutex>
#include <type_traits>

// Perch lives in another program's process, which may fork or exit while a thread is in a call.
namespace perch {

// A mutex that no forked child inherits locked: `fork` waits while another thread holds one.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

// While one exists, `fork` on another thread waits.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();
};

// What the lambda `make` returned at the first call. Use it in place of a function's static, which
// `exit` would destroy under other threads, and which a forked child could inherit half made.
template <class Make>
[[nodiscard]] auto& made_once(Make make) {
  static_assert(std::is_empty_v<Make>, "the lambda's type stands for the value");
  using Value = decltype(make());
  static std::atomic<Value*> known = nullptr;
  if (Value* value = known) return *value;
  const ForkDelay delay;
  static auto* const made = new Value(make());
  known = made;
  return *made;
}

}  // namespace perch
