#include "runtime/streaming/lanes.h"

#include <thread>

#include "backends/cuda/transfer.h"
#include "core/base/stop.h"
#include "perch/array.hpp"

namespace perch::streaming {

void Lane::reserve(const Device& device, std::size_t wanted) {
  if (wanted <= bytes) return;
  bytes = 0;
  host.reset();
  on_device.reset();
  if (device.is_gpu()) {
    if (!stream) stream = cuda::make_stream(device.context());
    host = cuda::allocate_pinned(device.context(), wanted);
    on_device = device.allocate(wanted, stream.get());
  } else {
    const auto memory = std::make_shared<Array>(Type::u8, Dims{static_cast<std::int64_t>(wanted)});
    host = {memory, static_cast<std::byte*>(memory->view().data)};
  }
  bytes = wanted;
}

void Crew::note_failure() {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  changed_.notify_all();
}

void Crew::run(int count, const std::function<void(int)>& work) {
  std::size_t finished = 0;
  const auto guarded = [&, scope = StopScope::current()](int lane) {
    const StopHelper helping(scope);
    try {
      work(lane);
    } catch (...) {
      note_failure();
    }
    const std::lock_guard lock(mutex_);
    ++finished;
    changed_.notify_all();
  };
  std::vector<std::thread> threads;
  try {
    for (int lane = 1; lane < count; ++lane) threads.emplace_back(guarded, lane);
  } catch (...) {
    note_failure();
  }
  guarded(0);
  std::unique_lock lock(mutex_);
  wait_and_poll(changed_, lock, [&] { return finished > threads.size(); });
  lock.unlock();
  for (std::thread& thread : threads) thread.join();
  if (failure_) std::rethrow_exception(failure_);
}

bool Crew::in_turn(Stage stage, std::int64_t chunk, const std::function<void()>& step) {
  check_for_stop();
  std::unique_lock lock(mutex_);
  wait_and_poll(changed_, lock, [&] { return failure_ || turns_[stage] == chunk; });
  if (failure_) return false;
  lock.unlock();
  step();
  lock.lock();
  ++turns_[stage];
  changed_.notify_all();
  return true;
}

}  // namespace perch::streaming
