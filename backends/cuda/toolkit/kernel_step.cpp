#include <algorithm>
#include <cstring>

#include "backends/cuda/codegen/kernel_source.h"
#include "backends/cuda/toolkit/device_step.h"
#include "core/base/text.h"

namespace perch::cuda {
namespace {

// Each load has a constant block of its own, which keeps one executor's values from another's.
class LoadedModule {
 public:
  LoadedModule(const Context& context, const Binary& binary) : context_(context) {
    require(driver().cuModuleLoadData(&handle_, binary.cubin.data()), "load a kernel");
  }
  LoadedModule(const LoadedModule&) = delete;
  LoadedModule& operator=(const LoadedModule&) = delete;
  ~LoadedModule() {
    release_in(context_, [&] { driver().cuModuleUnload(handle_); });
  }

  [[nodiscard]] CUfunction function(const std::string& name) const {
    CUfunction function = nullptr;
    require(driver().cuModuleGetFunction(&function, handle_, name.c_str()), "load a kernel");
    return function;
  }

  // Null if the compiler found the variable unused.
  [[nodiscard]] std::byte* variable(const std::string& name) const {
    CUdeviceptr address = 0;
    const CUresult status = driver().cuModuleGetGlobal(&address, nullptr, handle_, name.c_str());
    if (status != CUDA_ERROR_NOT_FOUND) require(status, "find a kernel's constant block");
    return static_cast<std::byte*>(pointer_to(address));
  }

 private:
  const Context& context_;
  CUmodule handle_ = nullptr;
};

class KernelStep final : public DeviceStep {
 public:
  KernelStep(const Plan& plan, const Kernel& kernel, const Binary& binary, const Context& context,
             Workspace& workspace)
      : kernel_(kernel),
        workspace_(workspace),
        multiprocessors_(context.device().multiprocessors),
        may_start_early_(context.device().capability >= 90 && kernel.launch.starts_early),
        module_(context, binary),
        entry_(module_.function(kernel.name)),
        args_(kernel.args_bytes + most_padding),
        constants_(kernel.constant_bytes) {
    if (kernel.schedule() == Schedule::rows) finish_ = module_.function(kernel.name + "_finish");
    if (!constants_.empty()) device_constants_ = module_.variable(kernel.name + "_constants");
    if (kernel.shared_bytes > 0) {
      require(driver().cuFuncSetAttribute(entry_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                          static_cast<int>(kernel.shared_bytes)),
              "give a kernel the shared memory that was planned");
    }
    for (const Operand& operand : kernel.operands) {
      if (is_mirrored(plan, operand)) mirrored_.push_back(operand.buffer);
      if (operand.placement == Placement::constant) in_constants_.push_back(operand.buffer);
    }
    has_constant_fields_ =
        std::any_of(kernel.fields.begin(), kernel.fields.end(),
                    [](const Field& field) { return field.space == Placement::constant; });
  }

  void resize(const HostState& host, CUstream stream) override {
    geometry_ = geometry(kernel_, host, multiprocessors_);
    if (workspace_.grow(scratch_, geometry_.scratch_bytes, stream)) {
      require(driver().cuMemsetD8Async(address_of(scratch_.data()), 0, scratch_.bytes(), stream),
              "clear memory on the GPU");
    }
  }

  void send_values(const HostState& host, CUstream stream) override {
    for (const BufferId id : mirrored_) workspace_.mirror(host, id, stream);
    if (device_constants_ != nullptr) send_constants(host, stream);
  }

  void launch(HostState& host, CUstream stream) override {
    host.pack(kernel_, Placement::args, workspace_.addresses(), scratch_.data(), args_.data());
    launch_entry(entry_, geometry_.blocks, kernel_.shared_bytes, stream);
    launch_entry(finish_, geometry_.finish_blocks, 0, stream);
  }

  void launch_after_setup(HostState& host, CUstream stream) override {
    if (!may_start_early_ || geometry_.blocks == 0) return launch(host, stream);
    host.pack(kernel_, Placement::args, workspace_.addresses(), scratch_.data(), args_.data());
    CUlaunchAttribute overlap{};
    overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    overlap.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{geometry_.blocks,
                                1,
                                1,
                                static_cast<unsigned>(kernel_.launch.threads),
                                1,
                                1,
                                static_cast<unsigned>(kernel_.shared_bytes),
                                stream,
                                &overlap,
                                1};
    void* parameters[] = {args_.data()};
    require_launched(driver().cuLaunchKernelEx(&config, entry_, parameters, nullptr));
  }

 private:
  // The driver reads the whole argument struct, which may end in padding.
  static constexpr std::int64_t most_padding = 16;

  // Uploads the stretch of the block that differs from what the device has.
  void send_constants(const HostState& host, CUstream stream) {
    std::uint64_t stamp = 1;
    for (const BufferId id : in_constants_) stamp += host.version(id);
    if (stamp == constants_stamp_ && !has_constant_fields_) return;
    host.pack(kernel_, Placement::constant, workspace_.addresses(), scratch_.data(),
              constants_.data());
    std::size_t begin = 0;
    std::size_t end = constants_.size();
    if (!sent_constants_.empty()) {
      const auto same = [&](std::size_t at, std::size_t bytes) {
        return std::memcmp(&constants_[at], &sent_constants_[at], bytes) == 0;
      };
      for (const std::size_t stride : {256, 4}) {
        while (end - begin >= stride && same(begin, stride)) begin += stride;
        while (end - begin >= stride && same(end - stride, stride)) end -= stride;
      }
      if (begin < end && same(begin, end - begin)) end = begin;
    }
    workspace_.upload(device_constants_ + begin, constants_.data() + begin, end - begin, stream);
    sent_constants_ = constants_;
    constants_stamp_ = stamp;
  }

  void launch_entry(CUfunction entry, unsigned blocks, unsigned shared_bytes, CUstream stream) {
    if (blocks == 0) return;
    void* parameters[] = {args_.data()};
    require_launched(driver().cuLaunchKernel(entry, blocks, 1, 1, kernel_.launch.threads, 1, 1,
                                             shared_bytes, stream, parameters, nullptr));
  }

  void require_launched(CUresult status) const {
    if (status != CUDA_SUCCESS) {
      fail_driver(status, fmt::format("launch the kernel for {}", join(kernel_.ops, ", ")));
    }
  }

  const Kernel& kernel_;
  Workspace& workspace_;
  int multiprocessors_;
  bool may_start_early_;
  LoadedModule module_;
  CUfunction entry_;
  CUfunction finish_ = nullptr;
  Geometry geometry_;
  Workspace::Block scratch_;
  std::vector<BufferId> mirrored_;
  std::vector<std::byte> args_;

  std::byte* device_constants_ = nullptr;
  std::vector<std::byte> constants_;
  std::vector<std::byte> sent_constants_;
  std::vector<BufferId> in_constants_;
  std::uint64_t constants_stamp_ = 0;
  bool has_constant_fields_ = false;
};

}  // namespace

std::unique_ptr<DeviceStep> make_kernel_step(const Plan& plan, const Kernel& kernel,
                                             const Binary& binary, const Context& context,
                                             Workspace& workspace) {
  return std::make_unique<KernelStep>(plan, kernel, binary, context, workspace);
}

}  // namespace perch::cuda
