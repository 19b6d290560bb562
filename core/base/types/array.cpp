#include "perch/array.hpp"

#include <cstring>
#include <new>
#include <utility>

#include "core/base/source.h"
#include "core/base/system/huge_pages.h"
#include "core/base/text.h"
#include "core/base/types/storage.h"
#include "core/base/types/types.h"

namespace perch {
namespace {

class HostStorage final : public detail::Storage {
 public:
  explicit HostStorage(std::size_t bytes) : data_(::operator new(bytes, alignment, std::nothrow)) {
    if (data_ == nullptr) {
      fail_machine(fmt::format("out of memory for an array of {}",
                               bytes_text(static_cast<std::int64_t>(bytes))));
    }
    prefer_huge_pages(data_, bytes);
  }
  HostStorage(const HostStorage&) = delete;
  HostStorage& operator=(const HostStorage&) = delete;
  ~HostStorage() override { ::operator delete(data_, alignment); }

  [[nodiscard]] void* data() const { return data_; }
  void download(void* destination, const void* source, std::size_t bytes) const override {
    std::memcpy(destination, source, bytes);
  }

 private:
  static constexpr std::align_val_t alignment{64};
  void* data_;
};

}  // namespace

Array::Array(Type type, const Dims& shape) {
  auto bytes = static_cast<std::int64_t>(size_of(type));
  for (const std::int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(bytes, extent, &bytes)) {
      fail(fmt::format("no array can have the shape {}", shape));
    }
  }
  auto storage = std::make_shared<HostStorage>(bytes);
  view_ = {storage->data(), type, shape, {}, Memory::host, true};
  storage_ = std::move(storage);
}

Array::Array(const View& view, std::shared_ptr<detail::Storage> storage)
    : view_(view), storage_(std::move(storage)) {}

Array Array::copy_of(const View& source) {
  if (source.memory != Memory::host) fail("only host memory can be copied into an array");
  Array copy(source.type, source.shape);
  const std::int64_t count = copy.size();
  if (count == 0) return copy;
  if (source.data == nullptr) fail("the array to copy is a null pointer");
  if (!source.strides.empty() && source.strides.size() != source.shape.size()) {
    fail(fmt::format("the array to copy has the shape {} but the strides {}", source.shape,
                     source.strides));
  }
  if (source.is_dense()) {
    std::memcpy(copy.view_.data, source.data, count * size_of(source.type));
    return copy;
  }
  std::array<std::int64_t, max_rank> position{};
  std::int64_t address = 0;
  for (std::int64_t at = 0; at < count; ++at) {
    store_word(copy.view_.data, source.type, at, load_word(source.data, source.type, address));
    for (std::size_t axis = source.shape.size(); axis-- > 0;) {
      address += source.strides[axis];
      if (++position[axis] < source.shape[axis]) break;
      address -= std::exchange(position[axis], 0) * source.strides[axis];
    }
  }
  return copy;
}

Array Array::to_host() const {
  if (view_.memory == Memory::host) return *this;
  Array copy(type(), shape());
  storage_->download(copy.view_.data, view_.data, size() * size_of(type()));
  return copy;
}

void Array::convert_into(void* destination, Type to, std::int64_t count) const {
  if (!*this) fail("the array holds nothing");
  if (count != size()) fail(fmt::format("an array of shape {} is not a single number", shape()));
  if (count == 0) return;
  if (to == type()) return storage_->download(destination, view_.data, count * size_of(to));
  const Array host = to_host();
  for (std::int64_t at = 0; at < count; ++at) {
    store_word(destination, to, at, convert(load_word(host.view_.data, type(), at), type(), to));
  }
}

}  // namespace perch
