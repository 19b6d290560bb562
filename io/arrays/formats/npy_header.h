#pragma once
#include <string>

#include "io/file/input_file.h"
#include "perch/view.hpp"

namespace perch {

struct NpyHeader {
  Type type = Type::f32;
  Dims shape;
  bool fortran_order = false;
  bool big_endian = false;
};

inline constexpr std::string_view npy_magic = "\x93NUMPY";

// Reads a header of version 1 to 3, and leaves `file` at the first element. Where the file's size
// is known, it holds every element that the header promises.
[[nodiscard]] NpyHeader read_npy_header(InputFile& file);

// The header of a little-endian array in C order, as NumPy writes it, padded to at least
// `least_bytes`.
[[nodiscard]] std::string npy_header_bytes(Type type, const Dims& shape,
                                           std::size_t least_bytes = 0);

// Fails for a type that NumPy lacks.
void check_npy_type(const std::string& path, const std::string& name, Type type);

}  // namespace perch
