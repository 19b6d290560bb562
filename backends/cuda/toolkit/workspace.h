#pragma once
#include <optional>

#include "backends/common/host_state.h"
#include "backends/cuda/memory.h"
#include "backends/cuda/toolkit/staging_ring.h"

namespace perch::cuda {

// The device memory of one executor: where each buffer of its plan is, and how current. The
// context must be current for every call. A call that throws leaves it as it was, or emptier.
class Workspace {
 public:
  // Memory that only grows.
  struct Block {
    std::shared_ptr<DeviceMemory> memory;

    [[nodiscard]] void* data() const { return memory ? memory->data() : nullptr; }
    [[nodiscard]] std::size_t bytes() const { return memory ? memory->bytes() : 0; }
  };

  Workspace(const Plan& plan, std::shared_ptr<Context> context, Allocator allocator);

  [[nodiscard]] std::span<void* const> addresses() const { return addresses_; }
  void bind_ports(std::span<void* const> ports);

  // Gives `block` room for `bytes`. Returns whether it moved, and so lost its contents.
  bool grow(Block& block, std::size_t bytes, CUstream stream);
  // Gives a buffer that a step fills room for the current shapes.
  void reserve(const HostState& host, BufferId id, CUstream stream);
  // Uploads a buffer of the host, unless the device has its current version.
  void mirror(const HostState& host, BufferId id, CUstream stream);
  void upload(void* destination, const void* source, std::size_t bytes, CUstream stream) {
    ring_->upload(destination, source, bytes, stream);
  }

  // From now on outgrown memory is kept, because a captured graph may point into it.
  void keep_outgrown() { keeps_outgrown_ = true; }

 private:
  const Plan& plan_;
  std::shared_ptr<Context> context_;
  Allocator allocator_;
  std::optional<StagingRing> ring_;
  std::vector<void*> addresses_;
  std::vector<Block> blocks_;
  std::vector<std::uint64_t> mirrored_versions_;
  std::vector<Block> outgrown_;
  bool keeps_outgrown_ = false;
};

// Memory that outlives the caller's stream and serves others, so is taken in Perch's own. Work
// that uses it must be over before it is dropped.
[[nodiscard]] std::shared_ptr<DeviceMemory> allocate_lasting(
    const std::shared_ptr<Context>& context, std::size_t bytes, const Allocator& allocator);

// Whether a kernel reads this operand from a copy, in device memory, of a buffer of the host.
[[nodiscard]] bool is_mirrored(const Plan& plan, const Operand& operand);

}  // namespace perch::cuda
