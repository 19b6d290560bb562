#pragma once
#include <memory>

#include "backends/cuda/device.h"
#include "backends/cuda/toolkit/spare_blocks.h"

namespace perch::cuda {

class Context {
 public:
  Context(CUcontext handle, DeviceInfo device);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  [[nodiscard]] CUcontext handle() const { return handle_; }
  [[nodiscard]] const DeviceInfo& device() const { return device_; }
  // False once its owner has destroyed or reset it, or the process is ending. All that was in it
  // is then gone, and must not be released again.
  [[nodiscard]] bool alive() const noexcept;

  // A stream of Perch's own, for work that must stay out of a capture.
  [[nodiscard]] CUstream side_stream() const { return side_stream_; }
  [[nodiscard]] SpareBlocks& spare_blocks() const { return *spare_blocks_; }

 private:
  CUcontext handle_;
  unsigned long long id_ = 0;
  DeviceInfo device_;
  CUstream side_stream_ = nullptr;
  std::shared_ptr<SpareBlocks> spare_blocks_;
};

// Makes a context current while it lives. If that fails, so does the next call to the driver.
class ContextScope {
 public:
  explicit ContextScope(const Context& context) noexcept {
    CUcontext current = nullptr;
    driver().cuCtxGetCurrent(&current);
    pushed_ =
        current != context.handle() && driver().cuCtxPushCurrent(context.handle()) == CUDA_SUCCESS;
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    CUcontext popped = nullptr;
    if (pushed_) driver().cuCtxPopCurrent(&popped);
  }

 private:
  bool pushed_;
};

// As ContextScope, and lets this thread allocate, free and wait without spoiling a graph capture
// that any thread has open.
class HousekeepingScope {
 public:
  explicit HousekeepingScope(const Context& context) noexcept : entered_(context) {
    driver().cuThreadExchangeStreamCaptureMode(&mode_);
  }
  HousekeepingScope(const HousekeepingScope&) = delete;
  HousekeepingScope& operator=(const HousekeepingScope&) = delete;
  ~HousekeepingScope() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  ContextScope entered_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// Calls `release` inside the context, unless that is gone.
template <class Release>
void release_in(const Context& context, const Release& release) noexcept {
  if (!context.alive()) return;
  const HousekeepingScope scope(context);
  release();
}

// A point in a stream. Until it is first recorded it counts as reached, and costs nothing.
class Event {
 public:
  explicit Event(const Context& context, unsigned flags = CU_EVENT_DISABLE_TIMING)
      : context_(&context), flags_(flags) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event();

  // The context must be current for these.
  void create();
  void record(CUstream stream);
  void hold_back(CUstream stream) const;
  CUresult wait() const noexcept;
  [[nodiscard]] double milliseconds_since(const Event& start) const;

 private:
  const Context* context_;
  unsigned flags_;
  CUevent handle_ = nullptr;
};

}  // namespace perch::cuda
