#include "runtime/ports/view_check.h"

#include <algorithm>

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/base/types/type_table.h"

namespace perch {

std::string Label::text() const { return fmt::format("{} {}", role, quote(name)); }

void check_layout(const Label& label, const View& array) {
  if (!is_valid(array.type)) fail(fmt::format("{} has no valid type", label.text()));
  if (!array.strides.empty() && array.strides.size() != array.shape.size()) {
    fail(fmt::format("{} has the shape {} but the strides {}", label.text(), array.shape,
                     array.strides));
  }
  // Far beyond any memory, and small enough that sums of offsets cannot overflow.
  constexpr double most_elements = 0x1p54;
  double count = 1;
  double reach = 0;
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    const auto extent = static_cast<double>(array.shape[axis]);
    count *= std::max(extent, 1.0);
    if (extent > 1 && !array.strides.empty()) {
      const auto stride = static_cast<double>(array.strides[axis]);
      reach += (extent - 1) * std::max(stride, -stride);
    }
    if (extent < 0 || count > most_elements) {
      fail(fmt::format("{} cannot have the shape {}", label.text(), array.shape));
    }
  }
  if (reach > most_elements)
    fail(fmt::format("{} cannot have the strides {}", label.text(), array.strides));
}

void check_value(std::string_view name, const View& value) {
  const Label label{"the value for", name};
  check_layout(label, value);
  if (value.data == nullptr && value.size() > 0)
    fail(fmt::format("{} is a null pointer", label.text()));
}

void check_address(const Label& label, const View& array, const Device& device) {
  if (array.size() == 0) return;
  if (array.data == nullptr) fail(fmt::format("{} is a null pointer", label.text()));
  if (reinterpret_cast<std::uintptr_t>(array.data) % size_of(array.type) != 0) {
    fail(fmt::format("{} is not aligned to the {} bytes of {}", label.text(), size_of(array.type),
                     array.type));
  }
  const bool claims_device = array.memory == Memory::device;
  if (!device.is_gpu()) {
    if (!claims_device) return;
    const std::string cause = PERCH_HAS_CUDA ? device.why_no_gpu() : cuda::why_no_device();
    fail(fmt::format("{} is given as device memory, but the pipeline runs on the CPU{}{}",
                     label.text(), cause.empty() ? "" : ": ", cause),
         PERCH_HAS_CUDA ? "" : cuda::how_to_get_cuda);
  }
  using Kind = cuda::PointerInfo::Kind;
  const int index = device.gpu_index();
  const cuda::PointerInfo found = cuda::locate(array.data);
  if (claims_device && found.kind == Kind::host) {
    fail(fmt::format("{} is given as device memory, but is host memory", label.text()));
  }
  if (found.kind != Kind::device) return;
  if (!claims_device)
    fail(fmt::format("{} is given as host memory, but is device memory", label.text()));
  if (found.device != index) {
    fail(fmt::format("{} is on cuda:{}, but the pipeline runs on cuda:{}", label.text(),
                     found.device, index));
  }
}

void check_matches(const Label& label, const View& array, const View& expected) {
  if (array.type != expected.type) {
    fail(fmt::format("{} must be {}, but the array given is {}", label.text(), expected.type,
                     array.type));
  }
  if (array.shape != expected.shape && (array.size() != 1 || expected.size() != 1)) {
    fail(fmt::format("{} must have the shape {}, but the array given has {}", label.text(),
                     expected.shape, array.shape));
  }
}

}  // namespace perch
