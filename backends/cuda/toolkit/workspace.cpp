#include "backends/cuda/toolkit/workspace.h"

#include <algorithm>
#include <utility>

#include "core/base/text.h"

namespace perch::cuda {
namespace {

std::size_t upload_bytes(const Plan& plan) {
  std::int64_t bytes = 0;
  for (const Kernel& kernel : plan.kernels) {
    bytes += kernel.constant_bytes;
    for (const Operand& operand : kernel.operands) {
      if (is_mirrored(plan, operand)) bytes += plan.buffers[operand.buffer].fixed_bytes;
    }
  }
  for (const Algorithm& algorithm : plan.algorithms) {
    for (const BufferId id : {algorithm.source, algorithm.picks}) {
      if (id >= 0 && plan.buffers[id].on_host()) bytes += plan.buffers[id].fixed_bytes;
    }
  }
  return bytes;
}

}  // namespace

bool is_mirrored(const Plan& plan, const Operand& operand) {
  return plan.buffers[operand.buffer].on_host() &&
         (operand.placement == Placement::shared || operand.placement == Placement::global);
}

std::shared_ptr<DeviceMemory> allocate_lasting(const std::shared_ptr<Context>& context,
                                               std::size_t bytes, const Allocator& allocator) {
  auto memory = allocate(context, bytes, context->side_stream(), allocator);
  if (allocator.allocate) synchronize(*context, context->side_stream());
  return memory;
}

Workspace::Workspace(const Plan& plan, std::shared_ptr<Context> context, Allocator allocator)
    : plan_(plan),
      context_(std::move(context)),
      allocator_(std::move(allocator)),
      addresses_(plan.buffers.size()),
      blocks_(plan.buffers.size()),
      mirrored_versions_(plan.buffers.size()) {
  if (const std::size_t bytes = upload_bytes(plan)) ring_.emplace(*context_, bytes);
}

void Workspace::bind_ports(std::span<void* const> ports) {
  for (std::size_t port = 0; port < ports.size(); ++port) {
    const BufferId id = plan_.ports[port].buffer;
    if (id >= 0) addresses_[id] = ports[port];
  }
}

bool Workspace::grow(Block& block, std::size_t bytes, CUstream stream) {
  if (bytes <= block.bytes()) return false;
  // Some room to spare keeps lengths that creep upwards from allocating on every run.
  constexpr std::size_t most_spare = 4 << 20;
  const std::size_t spare = std::min(block.bytes() / 2, most_spare);
  if (keeps_outgrown_) outgrown_.push_back(block);
  if (block.memory && allocator_.allocate) synchronize(*context_, stream);
  block.memory.reset();
  block.memory = allocate_lasting(context_, (bytes + spare + 15) / 16 * 16, allocator_);
  return true;
}

void Workspace::reserve(const HostState& host, BufferId id, CUstream stream) {
  const Buffer& buffer = plan_.buffers[id];
  if (buffer.origin != Buffer::Origin::device || buffer.in_registers) return;
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(host.size(buffer.count), size_of(buffer.type), &bytes)) {
    fail_machine(fmt::format("out of memory: {} is larger than any GPU", quote(buffer.name)));
  }
  // A search reads the first entry of an empty result of compress, and then ignores it.
  grow(blocks_[id], std::max(bytes, sizeof(Word)), stream);
  addresses_[id] = blocks_[id].data();
}

void Workspace::mirror(const HostState& host, BufferId id, CUstream stream) {
  if (mirrored_versions_[id] == host.version(id)) return;
  if (const std::size_t bytes = plan_.buffers[id].fixed_bytes) {
    grow(blocks_[id], bytes, stream);
    addresses_[id] = blocks_[id].data();
    upload(addresses_[id], host.data(id), bytes, stream);
  }
  mirrored_versions_[id] = host.version(id);
}

}  // namespace perch::cuda
