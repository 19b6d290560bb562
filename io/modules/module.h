#pragma once
#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/limits.h"
#include "core/base/types/type_table.h"

// What the library and the module of a file format know of each other. A module is a shared object
// of the same release, which links the format's library and nothing of Perch's.
namespace perch::modules {

using Shape = std::vector<std::int64_t>;

// What a module throws. The library adds the file's name.
struct Failure {
  std::string message;
  std::string help{};
  int system_error = 0;  // an errno, if the machine is to blame
};

struct File {
  int descriptor = -1;  // which outlives a `Reader`
  std::string path;     // for HDF5, which opens files by name
  std::string dataset;
  int sample_rate = 0;
  int quality = 0;
  void (*check_for_stop)() = nullptr;  // may throw
};

// An array in a file, which has been checked as far as can be done without decoding it.
class Reader {
 public:
  virtual ~Reader() = default;

  // Elements, counted in C order. One thread calls it at a time.
  virtual void read(std::int64_t first, std::int64_t count, void* into) = 0;

  Type type = Type::u8;
  Shape shape;
  std::int64_t granule = 1;           // reads of a multiple of this decode nothing twice
  std::vector<std::string> warnings;  // the library takes them after each call
  int sample_rate = 0;
  int orientation = 1;
  std::string exif;
  bool has_colour_profile = false;
};

struct Module {
  std::unique_ptr<Reader> (*open)(const File& file) = nullptr;
  // What the format holds, if not such an array; otherwise null.
  const char* (*unsupported_reason)(Type type, const Shape& shape) = nullptr;
  // Writes all but the elements, which lie as they do in memory from the offset that it returns. So
  // chunks, threads and ranks can write them in any order.
  std::int64_t (*lay_out)(const File& file, Type type, const Shape& shape) = nullptr;
  // For a format with no `lay_out`: writes the whole file, from start to end.
  void (*encode)(const File& file, const Shape& shape, const void* elements) = nullptr;
};

// None if Perch has no such type. Of two, such as f16 and bf16, files mean the first.
inline std::optional<Type> type_with(TypeKind kind, std::size_t bytes) {
  for (const TypeInfo& row : type_table) {
    if (row.kind == kind && size_of(row.type) == bytes) return row.type;
  }
  return std::nullopt;
}

inline bool is_standard(Type type) { return type_with(info_of(type).kind, size_of(type)) == type; }

// Of a shape that has passed `check_size`, or that an array has.
inline std::int64_t product(const Shape& shape, std::size_t first_axis = 0) {
  std::int64_t count = 1;
  for (std::size_t axis = first_axis; axis < shape.size(); ++axis) count *= shape[axis];
  return count;
}

// Refuses an array that is far larger than any compression could have packed into `stored` bytes.
inline void check_size(Type type, const Shape& shape, double stored) {
  auto bytes = static_cast<double>(size_of(type));
  std::string extents;
  for (const std::int64_t extent : shape) {
    bytes *= std::max(static_cast<double>(static_cast<std::uint64_t>(extent)), 1.0);
    extents += (extents.empty() ? "" : " by ") + std::to_string(static_cast<std::uint64_t>(extent));
  }
  const bool is_empty = std::count(shape.begin(), shape.end(), 0) > 0;
  const bool is_plausible =
      is_empty || bytes <= limits::unpacked_bytes || bytes <= stored * limits::packing_ratio;
  if (is_plausible && bytes < 0x1p60) return;
  throw Failure{
      "the file is damaged or oversized: " + std::to_string(static_cast<std::int64_t>(stored)) +
      " bytes cannot hold " + extents + " elements"};
}

}  // namespace perch::modules

// All that a module exports.
extern "C" __attribute__((visibility("default"))) const perch::modules::Module* perch_file_module();
