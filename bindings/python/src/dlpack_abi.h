#pragma once
#include <dlpack/dlpack.h>

#include <cstdint>

// What Perch reads of DLPack 1 that its header lacks in Debian 12 and Ubuntu 24.04, which ship
// version 0.6. DLPack has no package of its own on PyPI.
namespace perch::python::dlpack {

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

// DLManagedTensorVersioned.
struct VersionedTensor {
  static constexpr std::uint64_t read_only = 1;

  Version version;
  void* manager;
  void* deleter;
  std::uint64_t flags;
  DLTensor tensor;
};

// DLPackExchangeAPI, which a type's `__dlpack_c_exchange_api__` points to. Its functions return 0,
// or set a Python error.
struct Exchange {
  Version version;
  const Exchange* older;
  void* unused[3];
  int (*borrow_tensor)(void* object, DLTensor* tensor);
  int (*current_stream)(DLDeviceType device_type, std::int32_t device_id, void** stream);
};

}  // namespace perch::python::dlpack
