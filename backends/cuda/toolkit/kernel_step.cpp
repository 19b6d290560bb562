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
        scratch_bytes_(scratch_bytes(kernel)),
        args_(kernel.args_bytes + most_padding),
        constants_(kernel.constant_bytes) {
    for (const EntryLaunch& entry : launches_of(kernel).entries) add_entry(entry);
    if (!constants_.empty()) device_constants_ = module_.variable(kernel.name + "_constants");
    for (const Operand& operand : kernel.operands) {
      if (is_mirrored(plan, operand)) mirrored_.push_back(operand.buffer);
      if (operand.placement == Placement::constant) in_constants_.push_back(operand.buffer);
    }
    has_constant_fields_ =
        std::any_of(kernel.fields.begin(), kernel.fields.end(),
                    [](const Field& field) { return field.space == Placement::constant; });
  }

  void resize(const HostState& host, CUstream stream) override {
    const auto value_of = [&](const GridFormula& formula) {
      return formula.value([&](SizeId id) { return host.size(id); }, multiprocessors_);
    };
    for (Entry& entry : entries_) entry.blocks = static_cast<unsigned>(value_of(entry.formula));
    if (workspace_.grow(scratch_, value_of(scratch_bytes_), stream)) {
      require(driver().cuMemsetD8Async(address_of(scratch_.data()), 0, scratch_.bytes(), stream),
              "clear memory on the GPU");
    }
  }

  void send_values(const HostState& host, CUstream stream) override {
    for (const BufferId id : mirrored_) workspace_.mirror(host, id, stream);
    if (device_constants_ != nullptr) send_constants(host, stream);
  }

  void launch(HostState& host, CUstream stream) override { launch_entries(host, stream, false); }

  void launch_after_setup(HostState& host, CUstream stream) override {
    launch_entries(host, stream, may_start_early_);
  }

 private:
  // The driver reads the whole argument struct, which may end in padding.
  static constexpr std::int64_t most_padding = 16;

  struct Entry {
    CUfunction function;
    unsigned shared_bytes;
    GridFormula formula;  // of `blocks`
    unsigned blocks = 0;
  };

  void add_entry(const EntryLaunch& entry) {
    CUfunction function = module_.function(kernel_.name + entry.suffix);
    const int shared_bytes = entry.takes_shared_memory ? static_cast<int>(kernel_.shared_bytes) : 0;
    if (shared_bytes > 0) {
      require(driver().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                          shared_bytes),
              "give a kernel the shared memory that was planned");
    }
    entries_.push_back({function, static_cast<unsigned>(shared_bytes), entry.blocks});
  }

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

  void launch_entries(HostState& host, CUstream stream, bool early) {
    host.pack(kernel_, Placement::args, workspace_.addresses(), scratch_.data(), args_.data());
    for (const Entry& entry : entries_) {
      if (entry.blocks > 0) launch_entry(entry, stream, early);
      early = false;
    }
  }

  void launch_entry(const Entry& entry, CUstream stream, bool early) {
    CUlaunchAttribute overlap{};
    overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    overlap.value.programmaticStreamSerializationAllowed = 1;
    const auto threads = static_cast<unsigned>(kernel_.launch.threads);
    const CUlaunchConfig config{entry.blocks,       1,      1,        threads,        1, 1,
                                entry.shared_bytes, stream, &overlap, early ? 1U : 0U};
    void* parameters[] = {args_.data()};
    require_launched(driver().cuLaunchKernelEx(&config, entry.function, parameters, nullptr));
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
  std::vector<Entry> entries_;
  GridFormula scratch_bytes_;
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
