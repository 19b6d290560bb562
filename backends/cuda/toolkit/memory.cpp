#include "backends/cuda/memory.h"

#include <algorithm>
#include <utility>

#include "backends/cuda/toolkit/context.h"
#include "core/base/source.h"
#include "core/base/text.h"

namespace perch::cuda {
namespace {

// Where memory comes from decides how it may be freed while work is in flight.
class Allocation final : public DeviceMemory {
 public:
  Allocation(std::shared_ptr<Context> context, std::size_t bytes, CUstream stream,
             Allocator allocator)
      : context_(std::move(context)),
        allocator_(std::move(allocator)),
        bytes_(bytes),
        stream_(stream),
        filled_(*context_) {
    const HousekeepingScope scope(*context_);
    if (allocator_.allocate) {
      data_ = allocator_.allocate(padded_bytes(), stream_);
    } else {
      allocate_from_driver();
    }
    if (data_ == nullptr) fail_out_of_memory();
  }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  ~Allocation() override {
    release_in(*context_, [&] {
      if (allocator_.allocate) {
        if (allocator_.deallocate) allocator_.deallocate(data_, padded_bytes(), stream_);
      } else if (in_default_stream()) {
        context_->spare_blocks().keep(block_);
      } else {
        driver().cuMemFree(address_of(data_));  // waits for the device
      }
    });
  }

  [[nodiscard]] void* data() const override { return data_; }
  [[nodiscard]] std::size_t bytes() const override { return bytes_; }

  void filled_by(CUstream stream) override {
    // The default stream is always there to wait for, and a captured one does not run yet.
    if (stream == nullptr || is_capturing(*context_, stream)) return;
    const ContextScope scope(*context_);
    filled_.record(stream);
    has_event_ = true;
  }

  void download(void* destination, const void* source, std::size_t bytes) const override {
    require(filled_.wait(), "finish the work on the GPU");
    const bool default_stream = stream_ == nullptr || !has_event_;
    copy_to_host(*context_, destination, source, bytes,
                 default_stream ? nullptr : context_->side_stream());
  }

 private:
  [[nodiscard]] std::size_t padded_bytes() const { return std::max<std::size_t>(bytes_, 16); }

  // Any other stream may be destroyed before the memory is, and its handle used again.
  [[nodiscard]] bool in_default_stream() const {
    return stream_ == nullptr || stream_ == CU_STREAM_LEGACY;
  }

  void allocate_from_driver() {
    if (in_default_stream()) block_ = context_->spare_blocks().take(padded_bytes());
    if (block_.address == 0) {
      block_.bytes = padded_bytes();
      CUresult status = driver().cuMemAlloc(&block_.address, block_.bytes);
      if (status == CUDA_ERROR_OUT_OF_MEMORY) {
        context_->spare_blocks().free_all();
        status = driver().cuMemAlloc(&block_.address, block_.bytes);
      }
      if (status == CUDA_ERROR_OUT_OF_MEMORY) return;
      require(status, "allocate memory on the GPU");
    }
    data_ = pointer_to(block_.address);
  }

  [[noreturn]] void fail_out_of_memory() const {
    std::size_t free = 0;
    std::size_t total = 0;
    driver().cuMemGetInfo(&free, &total);
    const auto text = [](std::size_t bytes) {
      return bytes_text(static_cast<std::int64_t>(bytes));
    };
    fail_machine(fmt::format(
        "out of memory on cuda:{} for {}{}", context_->device().index, text(bytes_),
        allocator_.allocate ? fmt::format(" from the program's allocator")
                            : fmt::format("; {} of {} is free", text(free), text(total))));
  }

  std::shared_ptr<Context> context_;
  Allocator allocator_;
  std::size_t bytes_;
  CUstream stream_;
  Event filled_;
  void* data_ = nullptr;
  SpareBlocks::Block block_;
  bool has_event_ = false;
};

}  // namespace

std::shared_ptr<DeviceMemory> allocate(std::shared_ptr<Context> context, std::size_t bytes,
                                       CUstream_st* stream, const Allocator& allocator) {
  return std::make_shared<Allocation>(std::move(context), bytes, stream, allocator);
}

void copy_to_device(const Context& context, void* destination, const void* source,
                    std::size_t bytes, CUstream_st* stream) {
  if (bytes == 0) return;
  const HousekeepingScope scope(context);
  require(driver().cuMemcpyHtoDAsync(address_of(destination), source, bytes, stream),
          "copy to the GPU");
  // Only ordinary memory has been read by now.
  if (locate(source).kind != PointerInfo::Kind::host) synchronize(context, stream);
}

void copy_to_host(const Context& context, void* destination, const void* source, std::size_t bytes,
                  CUstream_st* stream) {
  if (bytes == 0) return;
  const HousekeepingScope scope(context);
  require(driver().cuMemcpyDtoHAsync(destination, address_of(source), bytes, stream),
          "copy from the GPU");
  synchronize(context, stream);
}

void copy_on_device(const Context& context, void* destination, const void* source,
                    std::size_t bytes, CUstream_st* stream) {
  if (bytes == 0) return;
  const ContextScope scope(context);
  require(driver().cuMemcpyDtoDAsync(address_of(destination), address_of(source), bytes, stream),
          "copy on the GPU");
}

void fill_on_device(const Context& context, void* destination, std::uint8_t byte, std::size_t bytes,
                    CUstream_st* stream) {
  const ContextScope scope(context);
  require(driver().cuMemsetD8Async(address_of(destination), byte, bytes, stream),
          "fill memory on the GPU");
}

PointerInfo locate(const void* pointer) {
  if (!driver().failure.empty()) return {};
  unsigned type = 0;
  unsigned managed = 0;
  int device = -1;
  CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  void* answers[] = {&type, &managed, &device};
  driver().cuPointerGetAttributes(std::size(asked), asked, answers, address_of(pointer));
  if (managed != 0) return {PointerInfo::Kind::managed, device};
  if (type == CU_MEMORYTYPE_DEVICE) return {PointerInfo::Kind::device, device};
  if (type == CU_MEMORYTYPE_HOST) return {PointerInfo::Kind::pinned, device};
  return {};
}

}  // namespace perch::cuda
