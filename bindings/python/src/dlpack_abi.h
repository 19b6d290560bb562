#pragma once
#include <cstdint>

// DLPack 1's binary interface, as far as Perch reads it. Distributions ship older headers.
namespace perch::python::dlpack {

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

struct Tensor {
  void* data;
  struct {
    std::int32_t device_type;
    std::int32_t device_id;
  } device;
  std::int32_t ndim;
  struct {
    std::uint8_t code;
    std::uint8_t bits;
    std::uint16_t lanes;
  } dtype;
  const std::int64_t* shape;
  const std::int64_t* strides;
  std::uint64_t byte_offset;
};

struct VersionedTensor {
  static constexpr std::uint64_t read_only = 1;

  Version version;
  void* manager;
  void* deleter;
  std::uint64_t flags;
  Tensor tensor;
};

// What a type's `__dlpack_c_exchange_api__` points to. Its functions return 0, or set a Python
// error.
struct Exchange {
  Version version;
  const Exchange* older;
  void* unused[3];
  int (*borrow_tensor)(void* object, Tensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** stream);
};

inline constexpr std::int32_t cuda_device = 2;

}  // namespace perch::python::dlpack
