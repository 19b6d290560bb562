#pragma once
#include <hdf5.h>

#include <utility>

#include "io/modules/module.h"

namespace perch::modules {

// While one exists, HDF5 prints no errors on this thread. The program's own choice returns after.
class Quiet {
 public:
  Quiet();
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet();

 private:
  H5E_auto2_t printer_ = nullptr;
  void* data_ = nullptr;
};

// The first cause of the error of the last call to HDF5.
[[nodiscard]] std::string last_hdf5_error();
[[noreturn]] void fail_hdf5();

template <class Result>
Result checked(Result result) {
  if (result < 0) fail_hdf5();
  return result;
}

// Owns an identifier of any kind, unless it is negative.
class Id {
 public:
  explicit Id(hid_t id = -1) : id_(id) {}
  Id(Id&& other) noexcept : id_(other.release()) {}
  Id& operator=(Id other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id();

  operator hid_t() const { return id_; }
  hid_t release() { return std::exchange(id_, -1); }

 private:
  hid_t id_;
};

inline Id own(hid_t id) { return Id(checked(id)); }

// As this machine holds it, and as h5py stores bool and f16.
[[nodiscard]] Id hdf5_type(Type type);

std::unique_ptr<Reader> open_hdf5(const File& file);
std::int64_t lay_out_hdf5(const File& file, Type type, const Shape& shape);

}  // namespace perch::modules
