#pragma once
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/engine/device.h"

// A lane is a thread that takes a chunk through every stage, from reading to writing. Stages
// overlap because several lanes run at once.
namespace perch::streaming {

// A lane's memory and stream. It is kept between runs, because pinning memory is slow.
struct Lane {
  void reserve(const Device& device, std::size_t wanted);

  std::shared_ptr<CUstream_st> stream;
  std::shared_ptr<std::byte> host;
  std::shared_ptr<cuda::DeviceMemory> on_device;  // laid out as `host` is
  std::size_t bytes = 0;
};

// The lanes of one sweep, and the order in which chunks pass the stages that need one.
class Crew {
 public:
  enum Stage : std::uint8_t { reading, computing, merging, stage_count };

  // Calls `work(lane)` on `count` threads, of which the first is the caller's. Throws the first
  // failure once all have stopped.
  void run(int count, const std::function<void(int)>& work);

  // Calls `step` after all earlier chunks have. False, with no call, if a lane has failed.
  [[nodiscard]] bool in_turn(Stage stage, std::int64_t chunk, const std::function<void()>& step);

 private:
  void note_failure();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t turns_[stage_count] = {};
  std::exception_ptr failure_;
};

}  // namespace perch::streaming
