#pragma once
#include <cstdint>

#include "perch/array.hpp"

namespace perch {

// An array that is decoded a part at a time: a module's file, or a stack of frames.
class ArraySource {
 public:
  virtual ~ArraySource() = default;

  // Elements, counted in C order. Threads may call it at once.
  virtual void read(std::int64_t first, std::int64_t count, void* into) = 0;
  // In pieces, between which a run may be stopped.
  [[nodiscard]] Array read_all();

  Type type = Type::f32;
  Dims shape;
  std::int64_t granule = 1;  // reads of a multiple of this decode nothing twice
  int sample_rate = 0;       // of a sound
};

}  // namespace perch
