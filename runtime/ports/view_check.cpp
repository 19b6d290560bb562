#include "runtime/ports/view_check.h"

#include <algorithm>

#include "core/base/source.h"
#include "core/base/text.h"
#include "core/base/types/type_table.h"

namespace perch {

std::string Label::text() const { return cat(role, ' ', quote(name)); }

void check_layout(const Label& label, const View& array) {
  if (!is_valid(array.type)) fail(cat(label.text(), " has no valid type"));
  if (!array.strides.empty() && array.strides.size() != array.shape.size()) {
    fail(cat(label.text(), " has the shape ", array.shape, " but the strides ", array.strides));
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
      fail(cat(label.text(), " cannot have the shape ", array.shape));
    }
  }
  if (reach > most_elements) fail(cat(label.text(), " cannot have the strides ", array.strides));
}

void check_value(std::string_view name, const View& value) {
  const Label label{"the value for", name};
  check_layout(label, value);
  if (value.data == nullptr && value.size() > 0) fail(cat(label.text(), " is a null pointer"));
}

void check_address(const Label& label, const View& array, const Device& device) {
  if (array.size() == 0) return;
  if (array.data == nullptr) fail(cat(label.text(), " is a null pointer"));
  if (reinterpret_cast<std::uintptr_t>(array.data) % size_of(array.type) != 0) {
    fail(cat(label.text(), " is not aligned to the ", size_of(array.type), " bytes of ",
             array.type));
  }
  const bool claims_device = array.memory == Memory::device;
  if (!device.is_gpu()) {
    if (!claims_device) return;
    const std::string cause = PERCH_HAS_CUDA ? device.why_no_gpu() : cuda::why_no_device();
    fail(fmt::format("{} is given as device memory, but the pipeline runs on the CPU{}{}",
                     label.text(), cause.empty() ? "" : ": ", cause),
         PERCH_HAS_CUDA ? "" : "install the CUDA Toolkit 13 or later, and build Perch again.");
  }
  using Kind = cuda::PointerInfo::Kind;
  const int index = device.gpu_index();
  const cuda::PointerInfo found = cuda::locate(array.data);
  if (claims_device && found.kind == Kind::host) {
    fail(cat(label.text(), " is given as device memory, but is host memory"));
  }
  if (found.kind != Kind::device) return;
  if (!claims_device) fail(cat(label.text(), " is given as host memory, but is device memory"));
  if (found.device != index) {
    fail(
        cat(label.text(), " is on cuda:", found.device, ", but the pipeline runs on cuda:", index));
  }
}

void check_matches(const Label& label, const View& array, const View& expected) {
  if (array.type != expected.type) {
    fail(cat(label.text(), " must be ", expected.type, ", but the array given is ", array.type));
  }
  if (array.shape != expected.shape && (array.size() != 1 || expected.size() != 1)) {
    fail(cat(label.text(), " must have the shape ", expected.shape, ", but the array given has ",
             array.shape));
  }
}

}  // namespace perch
