#pragma once
#include <memory>
#include <optional>
#include <string>

#include <atomic>
#include "backends/cuda/memory.h"
#include "core/base/system/process.h"
#include "io/profile/cards.h"
#include "perch/options.hpp"
#include "planner/plan/target.h"

namespace perch {

// What the driver says of it.
[[nodiscard]] Card card_of(const cuda::DeviceInfo& gpu);

// Where a pipeline and its copies run. It touches the driver only when asked something that
// depends on it, and makes no context for planning. Threads may share one.
class Device {
 public:
  // Throws if the options name a device that this machine lacks.
  explicit Device(const Options& options);

  // For "auto", the first call warns if there is a GPU that cannot be used.
  [[nodiscard]] bool is_gpu() const;
  // Why "auto" gave the CPU; empty if it did not.
  [[nodiscard]] std::string why_no_gpu() const;
  [[nodiscard]] std::string name() const;
  // What runs are planned for.
  [[nodiscard]] Target target() const;

  // These are for a GPU only.
  [[nodiscard]] const std::shared_ptr<cuda::Context>& context() const;
  [[nodiscard]] int gpu_index() const;
  void synchronize(Stream stream) const;
  [[nodiscard]] const cuda::Allocator& allocator() const { return allocator_; }
  [[nodiscard]] std::shared_ptr<cuda::DeviceMemory> allocate(std::size_t bytes,
                                                             Stream stream) const;

 private:
  enum class Kind : std::uint8_t { undecided, cpu, gpu };

  mutable std::atomic<Kind> kind_ = Kind::gpu;
  bool is_automatic_ = false;
  bool uses_nvcc_;
  std::function<void(std::string_view)> on_warning_;
  std::optional<Target> chosen_target_;
  cuda::Allocator allocator_;
  mutable ForkSafeMutex mutex_;
  mutable int index_ = -1;  // not known until the context is open, unless the options name it
  mutable std::shared_ptr<cuda::Context> context_;
};

}  // namespace perch
