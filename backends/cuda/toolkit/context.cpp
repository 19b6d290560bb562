#include "backends/cuda/toolkit/context.h"

#include <utility>

namespace perch::cuda {

Context::Context(CUcontext handle, DeviceInfo device)
    : handle_(handle), device_(std::move(device)) {
  const HousekeepingScope scope(*this);
  require(driver().cuCtxGetId(handle_, &id_), "use the current CUDA context");
  spare_blocks_ = SpareBlocks::of(id_, device_.memory_bytes / 32);
  require(driver().cuStreamCreate(&side_stream_, CU_STREAM_NON_BLOCKING), "create a stream");
}

Context::~Context() {
  release_in(*this, [&] {
    driver().cuStreamDestroy(side_stream_);
    spare_blocks_->free_all();
  });
}

bool Context::alive() const noexcept {
  unsigned long long id = 0;
  return driver().cuCtxGetId(handle_, &id) == CUDA_SUCCESS && id == id_;
}

Event::~Event() {
  if (handle_ != nullptr) release_in(*context_, [&] { driver().cuEventDestroy(handle_); });
}

void Event::create() {
  if (handle_ == nullptr) require(driver().cuEventCreate(&handle_, flags_), "create an event");
}

void Event::record(CUstream stream) {
  create();
  require(driver().cuEventRecord(handle_, stream), "queue work in the stream");
}

void Event::hold_back(CUstream stream) const {
  if (handle_ == nullptr) return;
  require(driver().cuStreamWaitEvent(stream, handle_, 0), "queue work in the stream");
}

CUresult Event::wait() const noexcept {
  if (handle_ == nullptr) return CUDA_SUCCESS;
  const HousekeepingScope scope(*context_);
  const CUresult status = driver().cuEventQuery(handle_);
  return status == CUDA_ERROR_NOT_READY ? driver().cuEventSynchronize(handle_) : status;
}

double Event::milliseconds_since(const Event& start) const {
  require(wait(), "finish the work on the GPU");
  float milliseconds = 0;
  require(driver().cuEventElapsedTime(&milliseconds, start.handle_, handle_), "time the GPU");
  return milliseconds;
}

}  // namespace perch::cuda
