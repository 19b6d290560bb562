#pragma once
#include <algorithm>

#include "perch/error.hpp"
#include "perch/view.hpp"

// Optional. Include DLPack's own header, of any version, wherever you need its types.
namespace perch {

/// Views a `DLTensor` in host or CUDA memory. Throws for other memory, or a type that Perch lacks.
template <class Tensor>
[[nodiscard]] View dlpack_view(const Tensor& tensor, bool writable = true) {
  enum { cpu = 1, cuda = 2, cuda_host = 3, cuda_managed = 13 };
  const int device = static_cast<int>(tensor.device.device_type);
  const bool on_host = device == cpu || device == cuda_host;
  if (!on_host && device != cuda && device != cuda_managed) {
    throw Error(Error::Kind::input, "the tensor is in neither host nor CUDA memory");
  }

  constexpr int code_of_type[] = {6, 0, 1, 0, 1, 0, 1, 0, 1, 2, 2, 2};
  const auto matches = [&](const int& code) {
    const auto type = static_cast<Type>(&code - code_of_type);
    return code == tensor.dtype.code && size_of(type) * 8 == tensor.dtype.bits;
  };
  const int* found = std::find_if(std::begin(code_of_type), std::end(code_of_type), matches);
  if (found == std::end(code_of_type) || tensor.dtype.lanes != 1) {
    throw Error(Error::Kind::input, "the tensor's elements are of a type that Perch lacks",
                "it has bool, integers of 8 to 64 bits, and IEEE floats of 16 to 64 bits.");
  }

  View result;
  result.data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  result.type = static_cast<Type>(found - code_of_type);
  result.memory = on_host ? Memory::host : Memory::device;
  result.writable = writable;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    result.shape.push_back(tensor.shape[axis]);
    if (tensor.strides != nullptr) result.strides.push_back(tensor.strides[axis]);
  }
  return result;
}

}  // namespace perch
