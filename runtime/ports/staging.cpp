#include "runtime/ports/staging.h"

#include <cstring>

#include "core/base/text.h"

namespace perch {
namespace {

std::size_t bytes_in(const View& array) { return array.size() * size_of(array.type); }

std::shared_ptr<cuda::DeviceMemory> upload(const Device& device, const View& array, Stream stream) {
  std::shared_ptr<cuda::DeviceMemory> memory = device.allocate(bytes_in(array), stream);
  if (array.size() == 0) return memory;
  const Array packed = array.is_dense() ? Array() : Array::copy_of(array);
  cuda::copy_to_device(*device.context(), memory->data(), packed ? packed.view().data : array.data,
                       bytes_in(array), stream);
  return memory;
}

// Spreads dense elements over the axes of `array` from `axis` on, and returns the next one.
const std::byte* scatter(const std::byte* from, std::byte* to, const View& array,
                         std::size_t axis) {
  const auto element = static_cast<std::int64_t>(size_of(array.type));
  if (axis == array.shape.size()) {
    std::memcpy(to, from, element);
    return from + element;
  }
  for (std::int64_t at = 0; at < array.shape[axis]; ++at) {
    from = scatter(from, to + at * array.strides[axis] * element, array, axis + 1);
  }
  return from;
}

void download(const Device& device, const View& array, const void* source, Stream stream) {
  if (array.size() == 0) return;
  if (array.is_dense()) {
    return cuda::copy_to_host(*device.context(), array.data, source, bytes_in(array), stream);
  }
  const Array packed(array.type, array.shape);
  cuda::copy_to_host(*device.context(), packed.view().data, source, bytes_in(array), stream);
  scatter(static_cast<const std::byte*>(packed.view().data), static_cast<std::byte*>(array.data),
          array, 0);
}

}  // namespace

Array resident_copy(const Device& device, const View& array) {
  if (!device.is_gpu()) return Array::copy_of(array);
  // Runs may read it in any stream, so it must be ready now. Perch's own memory is freed without
  // waiting only if it came from the default stream, so it comes from cudaStreamPerThread.
  Stream stream = device.allocator().allocate ? nullptr : reinterpret_cast<Stream>(0x2);
  const std::shared_ptr<cuda::DeviceMemory> memory = upload(device, array, stream);
  device.synchronize(stream);
  return {View{memory->data(), array.type, array.shape, {}, Memory::device}, memory};
}

void run_staged(const Device& device, PlanRunner& runner, std::span<const View> arrays,
                Stream stream) {
  const Plan& plan = *runner.plan();
  const bool capturing = cuda::is_capturing(*device.context(), stream);
  std::vector<std::shared_ptr<cuda::DeviceMemory>> copies(arrays.size());
  std::vector<void*> addresses(arrays.size());
  for (std::size_t port = 0; port < arrays.size(); ++port) {
    const View& array = arrays[port];
    addresses[port] = array.data;
    if (!needs_staging(device, array) || !plan.ports[port].used) continue;
    if (capturing) {
      fail(fmt::format("{} is host memory, which a CUDA graph cannot capture",
                       quote(plan.ports[port].name)));
    }
    copies[port] = port < plan.input_count ? upload(device, array, stream)
                                           : device.allocate(bytes_in(array), stream);
    addresses[port] = copies[port]->data();
  }
  runner.run(addresses, stream);
  for (std::size_t port = plan.input_count; port < arrays.size(); ++port) {
    if (!copies[port]) continue;
    View filled = arrays[port];
    if (filled.is_dense()) filled.strides = {};
    filled.shape = runner.output_shape(port - plan.input_count);
    download(device, filled, addresses[port], stream);
  }
}

}  // namespace perch
