// What toolkit/ provides, for a build with no CUDA Toolkit: there is no device and no compiler.
#include "backends/cuda/compile/nvrtc.h"
#include "backends/cuda/cuda_executor.h"
#include "backends/cuda/scratch.h"
#include "backends/cuda/transfer.h"
#include "core/base/system/process.h"

namespace perch::cuda {
namespace {

[[noreturn]] void fail_without_toolkit() { fail_machine(why_no_device(), how_to_get_cuda); }

}  // namespace

const std::vector<DeviceInfo>& devices() {
  return made_once([] { return std::vector<DeviceInfo>(); });
}

std::string why_no_device() { return "Perch was built without CUDA"; }
bool has_faulty_driver() { return false; }
PointerInfo locate(const void*) { return {}; }
bool has_compiler() { return false; }
std::string why_no_compiler() { return why_no_device(); }

void load_compiler() { fail_without_toolkit(); }
std::string cache_key(const CompileRequest&) { fail_without_toolkit(); }
Binary compile_uncached(const CompileRequest&) { fail_without_toolkit(); }
std::shared_ptr<Context> open_context(int) { fail_without_toolkit(); }

// The rest take a context, which nobody can have.
// NOLINTBEGIN(performance-unnecessary-value-param)
const DeviceInfo& device_of(const Context&) { fail_without_toolkit(); }
bool is_capturing(const Context&, CUstream_st*) { fail_without_toolkit(); }
void synchronize(const Context&, CUstream_st*) { fail_without_toolkit(); }
double time_on_device(const Context&, CUstream_st*, const std::function<void()>&) {
  fail_without_toolkit();
}
std::shared_ptr<DeviceMemory> allocate(std::shared_ptr<Context>, std::size_t, CUstream_st*,
                                       const Allocator&) {
  fail_without_toolkit();
}
void copy_to_device(const Context&, void*, const void*, std::size_t, CUstream_st*) {
  fail_without_toolkit();
}
void copy_to_host(const Context&, void*, const void*, std::size_t, CUstream_st*) {
  fail_without_toolkit();
}
void copy_on_device(const Context&, void*, const void*, std::size_t, CUstream_st*) {
  fail_without_toolkit();
}
void fill_on_device(const Context&, void*, std::uint8_t, std::size_t, CUstream_st*) {
  fail_without_toolkit();
}
std::unique_ptr<Executor> make_executor(std::shared_ptr<const Plan>, ExecutorOptions) {
  fail_without_toolkit();
}
std::unique_ptr<Executor> make_thrust_executor(std::shared_ptr<const Plan>, ExecutorOptions) {
  fail_without_toolkit();
}
std::shared_ptr<std::byte> allocate_pinned(std::shared_ptr<Context>, std::size_t) {
  fail_without_toolkit();
}
std::shared_ptr<CUstream_st> make_stream(std::shared_ptr<Context>) { fail_without_toolkit(); }
std::unique_ptr<Scratch> make_scratch(std::shared_ptr<Context>, Allocator) {
  fail_without_toolkit();
}
std::int64_t free_bytes(const Context&) { fail_without_toolkit(); }
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace perch::cuda
