#include "backends/cuda/scratch.h"

#include <utility>
#include <vector>

#include "backends/cuda/toolkit/workspace.h"

namespace perch::cuda {
namespace {

class GrowingScratch final : public Scratch {
 public:
  GrowingScratch(std::shared_ptr<Context> context, Allocator allocator)
      : context_(std::move(context)), allocator_(std::move(allocator)), last_use_(*context_) {}
  GrowingScratch(const GrowingScratch&) = delete;
  GrowingScratch& operator=(const GrowingScratch&) = delete;
  ~GrowingScratch() override {
    release_in(*context_, [&] { last_use_.wait(); });
  }

  void use(std::size_t bytes, CUstream stream,
           const std::function<void(std::byte*)>& queue) override {
    const ContextScope scope(*context_);
    if (!memory_ || memory_->bytes() < bytes) grow(bytes);
    auto* const room = static_cast<std::byte*>(memory_->data());
    if (is_capturing(*context_, stream)) {
      finish_last_use();  // a graph cannot wait for work outside it
      if (captured_.empty() || captured_.back() != memory_) captured_.push_back(memory_);
      return queue(room);
    }
    last_use_.hold_back(stream);
    try {
      queue(room);
    } catch (...) {
      last_use_.record(stream);
      throw;
    }
    last_use_.record(stream);
  }

 private:
  void finish_last_use() {
    const HousekeepingScope scope(*context_);
    require(last_use_.wait(), "finish the work on the GPU");
  }

  void grow(std::size_t bytes) {
    finish_last_use();
    const HousekeepingScope scope(*context_);
    memory_.reset();
    memory_ = allocate_lasting(context_, bytes, allocator_);
  }

  std::shared_ptr<Context> context_;
  Allocator allocator_;
  Event last_use_;
  std::shared_ptr<DeviceMemory> memory_;
  std::vector<std::shared_ptr<DeviceMemory>> captured_;  // which a graph may point into
};

}  // namespace

std::unique_ptr<Scratch> make_scratch(std::shared_ptr<Context> context, Allocator allocator) {
  return std::make_unique<GrowingScratch>(std::move(context), std::move(allocator));
}

}  // namespace perch::cuda
