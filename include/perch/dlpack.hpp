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

  enum { signed_code = 0, unsigned_code = 1, float_code = 2, bfloat_code = 4, bool_code = 6 };
  struct Coded {
    Type type;
    int code;
  };
  constexpr Coded types[] = {
      {Type::boolean, bool_code}, {Type::i8, signed_code},    {Type::u8, unsigned_code},
      {Type::i16, signed_code},   {Type::u16, unsigned_code}, {Type::i32, signed_code},
      {Type::u32, unsigned_code}, {Type::i64, signed_code},   {Type::u64, unsigned_code},
      {Type::f16, float_code},    {Type::f32, float_code},    {Type::f64, float_code},
      {Type::bf16, bfloat_code}};
  const Coded* found = std::find_if(std::begin(types), std::end(types), [&](const Coded& each) {
    return each.code == tensor.dtype.code && size_of(each.type) * 8 == tensor.dtype.bits;
  });
  if (found == std::end(types) || tensor.dtype.lanes != 1) {
    throw Error(
        Error::Kind::input, "the tensor's elements are of a type that Perch lacks",
        "it has bool, integers of 8 to 64 bits, IEEE floats of 16 to 64 bits, and bfloat16.");
  }

  View result;
  result.data = static_cast<char*>(tensor.data) + tensor.byte_offset;
  result.type = found->type;
  result.memory = on_host ? Memory::host : Memory::device;
  result.writable = writable;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    result.shape.push_back(tensor.shape[axis]);
    if (tensor.strides != nullptr) result.strides.push_back(tensor.strides[axis]);
  }
  return result;
}

}  // namespace perch
