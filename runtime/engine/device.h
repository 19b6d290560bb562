#pragma once
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "backends/cuda/memory.h"
#include "perch/options.hpp"
#include "planner/plan/target.h"

namespace perch {

// Where a pipeline and its copies run. It touches the driver only when asked something that
// depends on it, and makes no context for planning. Threads may share one.
class Device {
 public:
  // Throws if the options name a device that this machine lacks.
  explicit Device(const Options& options);

  [[nodiscard]] bool is_gpu() const;
  [[nodiscard]] std::string name() const;
  // What runs are planned for.
  [[nodiscard]] Target target() const;

  // These are for a GPU only.
  [[nodiscard]] const std::shared_ptr<cuda::Context>& context() const;
  [[nodiscard]] const cuda::Allocator& allocator() const { return allocator_; }
  [[nodiscard]] std::shared_ptr<cuda::DeviceMemory> allocate(std::size_t bytes,
                                                             Stream stream) const;

 private:
  bool may_use_gpu_ = true;
  std::optional<Target> chosen_target_;
  cuda::Allocator allocator_;
  mutable std::mutex mutex_;
  mutable int index_ = -1;  // not known until the context is open, unless the options name it
  mutable std::shared_ptr<cuda::Context> context_;
};

}  // namespace perch
