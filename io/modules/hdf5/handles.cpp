#include "io/modules/hdf5/handles.h"

#include <dlfcn.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace perch::modules {

Quiet::Quiet() {
  H5Eget_auto2(H5E_DEFAULT, &printer_, &data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Quiet::~Quiet() { H5Eset_auto2(H5E_DEFAULT, printer_, data_); }

std::string last_hdf5_error() {
  constexpr std::size_t most_text = 1000;
  char cause[most_text] = "it gives no cause";
  const auto keep_first = [](unsigned index, const H5E_error2_t* error, void* text) {
    if (index == 0 && error->desc != nullptr) {
      std::snprintf(static_cast<char*>(text), most_text, "%s", error->desc);
    }
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, cause);
  return cause;
}

void fail_hdf5() {
  const std::string cause = last_hdf5_error();
  // Only the text tells of a failed system call.
  constexpr std::string_view mark = "errno = ";
  const std::size_t at = cause.find(mark);
  const int code = at != std::string::npos ? std::atoi(&cause[at + mark.size()]) : 0;
  if (code == EWOULDBLOCK) {
    throw Failure{"another program has the HDF5 file open for writing", "close it there first."};
  }
  throw Failure{"the HDF5 file is damaged or not supported: " + cause, "", code};
}

Id::~Id() {
  if (id_ < 0) return;
  const Quiet quiet;
  H5Idec_ref(id_);
}

Id hdf5_type(Type type) {
  const TypeKind kind = info_of(type).kind;
  if (kind == TypeKind::boolean) {
    Id names = own(H5Tenum_create(H5T_NATIVE_INT8));
    const std::int8_t values[] = {0, 1};
    checked(H5Tenum_insert(names, "FALSE", &values[0]));
    checked(H5Tenum_insert(names, "TRUE", &values[1]));
    return names;
  }
  if (kind == TypeKind::floating) {
    Id real = own(H5Tcopy(type == Type::f64 ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT));
    if (type != Type::f16) return real;
    checked(H5Tset_fields(real, 15, 10, 5, 0, 10));
    checked(H5Tset_size(real, 2));
    checked(H5Tset_ebias(real, 15));
    return real;
  }
  Id whole = own(H5Tcopy(kind == TypeKind::signed_integer ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64));
  checked(H5Tset_size(whole, size_of(type)));
  return whole;
}

}  // namespace perch::modules

const perch::modules::Module* perch_file_module() {
  using namespace perch::modules;
  // After a damaged file or a full disk, HDF5's clean-up at exit may print or crash. A program that
  // links HDF5 itself may count on it, though.
  if (::dlsym(::dlopen(nullptr, RTLD_LAZY), "H5open") == nullptr) H5dont_atexit();
  static constexpr Module hdf5{
      open_hdf5,
      [](perch::Type type, const Shape&) {
        return is_standard(type) ? nullptr : "an HDF5 file holds bool, integers, f16, f32 or f64";
      },
      lay_out_hdf5};
  return &hdf5;
}
